#pragma once

#include "backends/cpu/convolution/correlation.hpp"

// One filter on each channel, with stride 1: too little work on each element to pay for patches.
// Both functions return false, having done nothing, for any other convolution.
namespace taper::cpu {

bool try_depthwise(const Correlation& job);

bool try_depthwise_weight_gradient(const op::Conv2dWeightGradient& conv, const backend::View& input,
                                   const backend::View& gradient, float* output);

}  // namespace taper::cpu
