#include <algorithm>
#include <utility>

#include "runtime/fusion/compose.hpp"
#include "runtime/fusion/plan.hpp"

namespace taper::fusion {
namespace {

/// Makes an elementwise node give only this view of its elements, if its inputs allow that.
bool restrict_to(Node& node, const Layout& view) {
  std::vector<Access> inputs = node.inputs;
  for (Access& input : inputs) {
    const std::optional<Layout> seen = compose(input.layout, view);
    if (!seen) return false;
    input.layout = *seen;
  }
  node.inputs = std::move(inputs);
  node.outputs[0].layout = Layout::contiguous(view.shape);
  return true;
}

void move_to_front(Node& node, int input) {
  std::swap(node.inputs[0], node.inputs[input]);
  for (backend::Instruction& step : std::get<Map>(node.action).expr) {
    if (step.op != backend::MapOp::input) continue;
    int& read = step.operands[0];
    read = read == input ? 0 : read == 0 ? input : read;
  }
}

class Pairing {
 public:
  explicit Pairing(Graph& graph)
      : graph_(graph), producer_(graph.values.size(), kNone), reads_(graph.values.size()) {
    for (int i = 0; i < std::ssize(graph.nodes); ++i) {
      const Node& node = graph.nodes[i];
      for (const Access& input : node.inputs) ++reads_[input.value];
      if (node.outputs.size() == 1) producer_[node.outputs[0].value] = i;
    }
  }

  /// The node that `node` is to be paired with, for which both have been made ready.
  int claim_partner(Node& node) {
    int partner = kNone;
    if (std::holds_alternative<Reduce>(node.action)) partner = claim_chain(node);
    if (graph_.is_elementwise(node)) partner = claim_product(node);
    // No node is in two pairs.
    if (partner != kNone) producer_[node.outputs[0].value] = kNone;
    return partner;
  }

 private:
  /// The producer of a value that nothing else sees.
  int private_producer(const Access& access) const {
    const bool is_private =
        reads_[access.value] == 1 && graph_.values[access.value].need == Need::none;
    return is_private ? producer_[access.value] : kNone;
  }

  int claim_chain(Node& reduction) {
    Access& input = reduction.inputs[0];
    const int producer = private_producer(input);
    if (producer == kNone || is_broadcast(input.layout)) return kNone;
    Node& chain = graph_.nodes[producer];
    if (!graph_.is_elementwise(chain) || chain.inputs.empty()) return kNone;
    if (!restrict_to(chain, input.layout)) return kNone;
    input.layout = chain.outputs[0].layout;
    graph_.values[input.value].count = input.layout.shape.numel();
    return producer;
  }

  int claim_product(Node& chain) {
    const DType dtype = graph_.values[chain.outputs[0].value].dtype;
    for (int i = 0; i < std::ssize(chain.inputs); ++i) {
      const Access input = chain.inputs[i];
      const int producer = private_producer(input);
      if (producer == kNone) continue;
      const Node& product = graph_.nodes[producer];
      const bool takes_epilogue = std::holds_alternative<Matmul>(product.action) ||
                                  std::holds_alternative<Composite>(product.action);
      if (takes_epilogue && graph_.values[input.value].dtype == dtype && graph_.is_whole(input) &&
          restrict_to(chain, product.outputs[0].layout)) {
        move_to_front(chain, i);
        return producer;
      }
    }
    return kNone;
  }

  Graph& graph_;
  std::vector<int> producer_;
  std::vector<int> reads_;
};

}  // namespace

std::vector<Step> pair_steps(Graph& graph) {
  Pairing pairing(graph);
  std::vector<int> partners;
  std::vector<bool> waits(graph.nodes.size());
  for (Node& node : graph.nodes) {
    partners.push_back(pairing.claim_partner(node));
    if (partners.back() != kNone) waits[partners.back()] = true;
  }

  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  std::vector<Step> steps;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (partners[i] != kNone) steps.push_back({std::move(nodes[partners[i]]), true});
    if (!waits[i]) steps.push_back({std::move(nodes[i])});
  }
  return steps;
}

}  // namespace taper::fusion
