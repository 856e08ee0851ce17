#pragma once

#include <span>

#include "taper/backend.hpp"

namespace taper::cpu {

/// op::Softmax on f32.
void softmax(backend::Backend& backend, const op::Softmax& op,
             std::span<const backend::View> inputs, std::span<const backend::View> outputs);

}  // namespace taper::cpu
