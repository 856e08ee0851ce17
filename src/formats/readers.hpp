#pragma once

#include "formats/json.hpp"
#include "formats/model_file.hpp"

// One reader for each family of model files, given the top-level object.
namespace taper::formats {

ModelFile read_guitarml(const Json& file);

}  // namespace taper::formats
