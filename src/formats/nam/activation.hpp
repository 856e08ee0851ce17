#pragma once

#include <functional>

#include "formats/json.hpp"
#include "formats/nam/weights.hpp"

namespace taper::formats::nam {

using Activation = std::function<Signal(const Signal&)>;

/// From a name, or an object with a "type" and parameters, for signals of `width`.
Activation read_activation(const Json& config, Width width);

/// An activation that is one MapOp.
Activation activation_of(MapOp op);

}  // namespace taper::formats::nam
