#pragma once

#include <span>

#include "taper/backend.hpp"

// op::LayerNorm and op::LayerNormGradient on f32.
namespace taper::cpu {

void layer_norm(backend::Backend& backend, const op::LayerNorm& op,
                std::span<const backend::View> inputs, std::span<const backend::View> outputs);

void layer_norm_gradient(backend::Backend& backend, const op::LayerNormGradient& op,
                         std::span<const backend::View> inputs,
                         std::span<const backend::View> outputs);

}  // namespace taper::cpu
