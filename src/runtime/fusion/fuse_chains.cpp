#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

#include "runtime/fusion/compose.hpp"
#include "runtime/fusion/plan.hpp"
#include "runtime/fusion/terms.hpp"

namespace taper::fusion {
namespace {

/// Which values get a buffer of their own. An elementwise one does without, unless it would then be
/// computed more than once.
std::vector<bool> choose_stored(const Graph& graph) {
  std::vector<bool> is_stored(graph.values.size(), true);
  std::vector<bool> is_updated(graph.values.size());
  for (const Node& node : graph.nodes) {
    if (node.updates) is_updated[node.inputs.back().value] = true;
  }
  // The stored value whose Expr would hold each value.
  constexpr ValueId kSeveral = -2;
  std::vector<ValueId> host(graph.values.size(), kNone);
  const auto is_live = [&](const Access& output) {
    return host[output.value] != kNone || graph.values[output.value].need == Need::now;
  };

  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (std::ranges::none_of(node.outputs, is_live)) continue;
    const ValueId made = node.outputs[0].value;
    // Reading any later would make the update work on a copy.
    const bool must_be_early =
        std::ranges::any_of(node.inputs, [&](const Access& in) { return is_updated[in.value]; });
    is_stored[made] = !graph.is_elementwise(node) || graph.values[made].need == Need::now ||
                      host[made] == kSeveral || is_updated[made] || must_be_early;
    const ValueId own_host = is_stored[made] ? made : host[made];
    for (const Access& input : node.inputs) {
      const bool can_hold = std::holds_alternative<Map>(node.action) && !is_broadcast(input.layout);
      const bool is_only = host[input.value] == kNone || host[input.value] == own_host;
      host[input.value] = can_hold && is_only ? own_host : kSeveral;
    }
  }
  return is_stored;
}

/// Makes each map's term from those of its operands.
class Chains {
 public:
  explicit Chains(const Graph& graph)
      : graph_(graph), is_stored_(choose_stored(graph)), made_by_(graph.values.size()) {
    for (const Node& node : graph.nodes) {
      if (!std::holds_alternative<Map>(node.action)) continue;
      made_by_[node.outputs[0].value] = {term_of(node), node.outputs[0].layout.shape,
                                         graph.is_elementwise(node)};
    }
  }

  /// Gives a map its whole chain as its Expr.
  void expand(Node& node) const {
    std::vector<Access> inputs;
    node.action = terms_.emit(made_by_[node.outputs[0].value].term, inputs);
    if (node.updates) inputs.push_back(node.inputs.back());
    node.inputs = std::move(inputs);
  }

 private:
  struct Chain {
    TermId term = kNone;
    Shape shape;
    bool is_elementwise = false;
  };

  TermId operand(const Access& access) {
    const Chain& chain = made_by_[access.value];
    if (chain.is_elementwise && terms_.is_constant(chain.term)) return chain.term;
    if (!is_stored_[access.value]) {
      if (access.layout.shape == chain.shape && graph_.is_whole(access)) return chain.term;
      if (const auto seen = terms_.view(chain.term, access.layout)) return *seen;
      is_stored_[access.value] = true;
    }
    return terms_.read(access, graph_.values[access.value].dtype);
  }

  /// Past a limit, the longest operand is stored, and the chain starts again from there.
  TermId term_of(const Node& node) {
    const auto accesses = std::span(node.inputs).first(node.inputs.size() - (node.updates ? 1 : 0));
    for (;;) {
      std::vector<TermId> operands;
      for (const Access& access : accesses) operands.push_back(operand(access));
      const TermId term = terms_.apply(std::get<Map>(node.action).expr, operands);
      if (terms_.length(term) <= kMaxChainLength && terms_.input_count(term) <= kMaxChainInputs) {
        return term;
      }
      const auto longest =
          std::ranges::max_element(operands, {}, [&](TermId each) { return terms_.length(each); });
      is_stored_[accesses[longest - operands.begin()].value] = true;
    }
  }

  const Graph& graph_;
  Terms terms_;
  std::vector<bool> is_stored_;
  std::vector<Chain> made_by_;
};

}  // namespace

void fuse_chains(Graph& graph) {
  const Chains chains(graph);
  std::vector<bool> is_read(graph.values.size());
  const auto is_live = [&](const Access& output) {
    return is_read[output.value] || graph.values[output.value].need == Need::now;
  };

  std::vector<Node> live;
  for (Node& node : std::views::reverse(graph.nodes)) {
    if (std::ranges::any_of(node.outputs, is_live)) {
      if (std::holds_alternative<Map>(node.action)) chains.expand(node);
      for (const Access& input : node.inputs) is_read[input.value] = true;
      live.push_back(std::move(node));
    } else {
      graph.pass_needs_to_inputs(node);
    }
  }
  std::ranges::reverse(live);
  graph.nodes = std::move(live);
}

}  // namespace taper::fusion
