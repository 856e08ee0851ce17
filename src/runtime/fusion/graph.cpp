#include "runtime/fusion/graph.hpp"

#include <algorithm>
#include <utility>

namespace taper::fusion {

bool Graph::is_whole(const Access& access) const {
  const Layout& layout = access.layout;
  return layout.offset == 0 && layout.shape.numel() == values[access.value].count &&
         layout.is_contiguous();
}

bool Graph::is_elementwise(const Node& node) const {
  return std::holds_alternative<Map>(node.action) && !node.updates && is_whole(node.outputs[0]);
}

Node Graph::copy(const Access& source, ValueId target) const {
  const backend::Instruction read{backend::MapOp::input, values[target].dtype};
  return {Map{{read}}, {source}, {whole(target)}};
}

void Graph::pass_needs_to_inputs(const Node& node) {
  for (const Access& output : node.outputs) {
    const Need passed = std::exchange(values[output.value].need, Need::none);
    for (const Access& input : node.inputs) {
      values[input.value].need = std::max(values[input.value].need, passed);
    }
  }
}

}  // namespace taper::fusion
