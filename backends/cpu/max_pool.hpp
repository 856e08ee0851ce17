#pragma once

#include <span>

#include "taper/backend.hpp"

namespace taper::cpu {

/// Whether positions along this input's rows fit the lanes of a vector, as max_pool2d needs.
bool can_max_pool2d(const op::MaxPool2d& op, const backend::View& input);

/// op::MaxPool2d on f32.
void max_pool2d(backend::Backend& backend, const op::MaxPool2d& op,
                std::span<const backend::View> inputs, std::span<const backend::View> outputs);

}  // namespace taper::cpu
