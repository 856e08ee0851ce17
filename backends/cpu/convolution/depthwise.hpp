#pragma once

#include "backends/cpu/convolution/correlation.hpp"

// One filter on each channel, with stride 1: too little work on each element to pay for patches.
namespace taper::cpu {

bool suits_depthwise(const Correlation& job);
void correlate_depthwise(const Correlation& job);

bool suits_depthwise(const op::Conv2dWeightGradient& conv, const backend::View& input,
                     const backend::View& gradient);
void depthwise_weight_gradient(const op::Conv2dWeightGradient& conv, const backend::View& input,
                               const backend::View& gradient, float* output);

}  // namespace taper::cpu
