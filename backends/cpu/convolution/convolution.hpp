#pragma once

#include <span>

#include "taper/backend.hpp"

// For f32 operands with any strides. `backend` is the cpu backend.
namespace taper::cpu {

void conv2d(backend::Backend& backend, const op::Conv2d& conv,
            std::span<const backend::View> inputs, const backend::View& output);

void conv_transpose2d(backend::Backend& backend, const op::ConvTranspose2d& conv,
                      std::span<const backend::View> inputs, const backend::View& output);

void conv2d_weight_gradient(backend::Backend& backend, const op::Conv2dWeightGradient& conv,
                            std::span<const backend::View> inputs, const backend::View& output);

}  // namespace taper::cpu
