#pragma once

#include <span>
#include <vector>

#include "graph/graph.hpp"
#include "taper/tensor.hpp"

namespace taper {

/// The graph's outputs, computed one node at a time with the public ops. Its constants go to the
/// first input's device and, if both are floating point, to its dtype.
std::vector<Tensor> run_graph(const graph::Graph& graph, std::span<const Tensor> inputs);

}  // namespace taper
