#pragma once

#include "formats/json.hpp"
#include "formats/model_file.hpp"

// One reader for each family of model files, given the top-level object.
namespace taper::formats {

ModelFile read_guitarml(const Json& file);
/// RTNeural's export of a Keras model, and AIDA-X, which adds keys to it.
ModelFile read_keras(const Json& file);
ModelFile read_nam(const Json& file, const ReadOptions& options);

/// A number, or a number in a string, as some exporters write it.
double sample_rate_of(const Json& rate);

}  // namespace taper::formats
