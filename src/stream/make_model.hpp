#pragma once

#include <string_view>

#include "formats/model_file.hpp"
#include "taper/stream.hpp"

namespace taper::stream {

/// Whether `backend` has a table of streaming kernels.
bool can_stream(std::string_view backend);

/// Plans `file` for the kernels of `backend`: "cpu" or "reference". Throws, by node name, what
/// cannot stream.
Model make_model(const formats::ModelFile& file, const ModelOptions& options = {},
                 std::string_view backend = "cpu");

}  // namespace taper::stream
