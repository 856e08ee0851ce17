#pragma once

#include <optional>
#include <string>

#include "bench/case.hpp"
#include "formats/model_file.hpp"

namespace taper::bench {

struct StreamOptions {
  DType dtype = DType::f32;
  int block = 64;
  /// The least signal that one timed call processes, if more than the usual few blocks.
  std::optional<double> seconds{};
  /// Verifies fewer frames and times fewer single blocks.
  bool smoke = false;
};

/// Feeds seeded noise to a stream::Processor, block by block. Its output is checked against the
/// model's graph, run over the whole signal on `reference`.
Case make_case(const std::string& suite, const std::string& name, formats::ModelFile model,
               const StreamOptions& options);

}  // namespace taper::bench
