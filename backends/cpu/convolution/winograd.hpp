#pragma once

#include "backends/cpu/convolution/correlation.hpp"

namespace taper::cpu {

/// Computes a 3 x 3 correlation of stride 1 with 4/9 of the multiplies. Returns false, with the
/// output still to be written, where that would not pay, and also where a result is not finite:
/// the method subtracts inputs from each other, which would turn an infinity into NaN.
bool try_winograd(backend::Backend& backend, const Correlation& job);

}  // namespace taper::cpu
