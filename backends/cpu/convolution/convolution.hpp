#pragma once

#include <span>

#include "taper/backend.hpp"

// For f32 operands with any strides. `backend` is the cpu backend.
namespace taper::cpu {

class Epilogue;

/// An epilogue's columns are the positions of a plane.
void conv2d(backend::Backend& backend, const op::Conv2d& conv,
            std::span<const backend::View> inputs, const backend::View& output,
            const Epilogue* epilogue);

/// It takes an epilogue only at stride 1.
void conv_transpose2d(backend::Backend& backend, const op::ConvTranspose2d& conv,
                      std::span<const backend::View> inputs, const backend::View& output,
                      const Epilogue* epilogue);

void conv2d_weight_gradient(backend::Backend& backend, const op::Conv2dWeightGradient& conv,
                            std::span<const backend::View> inputs, const backend::View& output);

}  // namespace taper::cpu
