#pragma once

#include <cstdint>

#include "formats/json.hpp"
#include "formats/network.hpp"

namespace taper::formats {

/// The channels in a frame of a Keras shape: [batch, (time,) channels] or
/// [batch, time, features, filters].
std::int64_t keras_width(const Json& shape);

/// One entry of a Keras file's "layers", with its activation.
Signal keras_layer(const Signal& x, const Json& layer);

}  // namespace taper::formats
