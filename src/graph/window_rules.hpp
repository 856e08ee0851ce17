#pragma once

#include <vector>

#include "graph/shape_rules.hpp"

namespace taper::graph {

std::vector<TensorType> rule(const op::Conv2d& conv, Types inputs);
std::vector<TensorType> rule(const op::ConvTranspose2d& conv, Types inputs);
std::vector<TensorType> rule(const op::Conv2dWeightGradient& conv, Types inputs);
std::vector<TensorType> rule(const op::MaxPool2d& pool, Types inputs);

}  // namespace taper::graph
