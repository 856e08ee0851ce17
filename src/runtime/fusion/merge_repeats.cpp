#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "runtime/fusion/plan.hpp"
#include "runtime/fusion/signature.hpp"

namespace taper::fusion {
namespace {

using FirstOutputs = std::unordered_map<Signature, ValueId, Signature::Hash>;

/// The first of the earlier values that are equal to the node's outputs.
ValueId find_twin(const Graph& graph, const Node& node, FirstOutputs& seen) {
  if (graph.is_elementwise(node) && std::get<Map>(node.action).expr.size() == 1 &&
      node.inputs.size() == 1 && graph.is_whole(node.inputs[0])) {
    return node.inputs[0].value;
  }
  Signature signature;
  signature.add(node);
  Value made = graph.values[node.outputs[0].value];
  made.need = Need::none;
  signature.add(made);
  const auto [entry, is_new] = seen.try_emplace(std::move(signature), node.outputs[0].value);
  return is_new ? kNone : entry->second;
}

}  // namespace

void merge_repeats(Graph& graph) {
  std::vector<ValueId> replacement(graph.values.size());
  std::iota(replacement.begin(), replacement.end(), 0);
  const auto is_result = [&](const Access& output) {
    return graph.values[output.value].need == Need::now;
  };

  FirstOutputs seen;
  for (Node& node : std::exchange(graph.nodes, {})) {
    for (Access& input : node.inputs) input.value = replacement[input.value];
    ValueId twin = find_twin(graph, node, seen);
    if (twin != kNone && std::ranges::none_of(node.outputs, is_result)) {
      for (const Access& output : node.outputs) replacement[output.value] = twin++;
      graph.pass_needs_to_inputs(node);
    } else if (twin != kNone && node.outputs.size() == 1) {
      // Each result owns its buffer.
      graph.nodes.push_back(graph.copy(graph.whole(twin), node.outputs[0].value));
    } else {
      graph.nodes.push_back(std::move(node));
    }
  }
}

}  // namespace taper::fusion
