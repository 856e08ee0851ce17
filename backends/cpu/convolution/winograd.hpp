#pragma once

#include "backends/cpu/convolution/correlation.hpp"

namespace taper::cpu {

/// Whether it is a 3 x 3 correlation of stride 1, with few enough channels for a thread's scratch.
bool suits_winograd(const Correlation& job);
/// Whether it also has enough channels, filters and positions to repay the transforms.
bool winograd_pays(const Correlation& job);

/// Computes a correlation that suits it with 4/9 of the multiplies. Returns false, with the output
/// still to be written, where a result is not finite: the method subtracts inputs from each other,
/// which would turn an infinity into NaN.
bool try_winograd(backend::Backend& backend, const Correlation& job);

}  // namespace taper::cpu
