#include <algorithm>
#include <numeric>
#include <utility>

#include "runtime/fusion/plan.hpp"

namespace taper::fusion {
namespace {

class MemoryPlanner {
 public:
  MemoryPlanner(const Graph& graph, const std::vector<Step>& steps)
      : graph_(graph), buffers_(graph.values.size()), reads_left_(graph.values.size()) {
    std::iota(buffers_.begin(), buffers_.end(), 0);
    for (const Step& step : steps) {
      for (const Access& input : step.node.inputs) ++reads_left_[input.value];
    }
  }

  void add(Step step) {
    Node& node = step.node;
    if (node.updates) {
      const Access before = node.inputs.back();
      node.inputs.pop_back();
      node.updates = false;
      start_update(before, node.outputs[0].value);
    }
    for (const Access& input : node.inputs) --reads_left_[input.value];
    const ValueId taken = graph_.is_elementwise(node) ? take_input(node) : kNone;

    for (std::vector<Access>* accesses : {&node.inputs, &node.outputs}) {
      for (Access& access : *accesses) {
        if (access.value != taken && is_dead(access.value)) {
          step.released.push_back(buffers_[access.value]);
        }
        access.value = buffers_[access.value];
      }
    }
    steps_.push_back(std::move(step));
  }

  Plan finish() {
    Plan plan{graph_.values, std::move(steps_), {}};
    for (ValueId id = 0; id < std::ssize(plan.values); ++id) {
      const Value& value = plan.values[id];
      if (value.need != Need::none && !value.is_input()) plan.results.push_back({id, buffers_[id]});
    }
    return plan;
  }

 private:
  bool is_dead(ValueId id) const {
    const Value& value = graph_.values[id];
    return reads_left_[id] == 0 && value.need == Need::none && !value.is_input();
  }

  /// Puts the earlier elements in the output's buffer.
  void start_update(const Access& before, ValueId output) {
    if (--reads_left_[before.value] == 0 && is_dead(before.value)) {
      buffers_[output] = buffers_[before.value];
    } else {
      steps_.push_back({graph_.copy({buffers_[before.value], before.layout}, output)});
    }
  }

  /// A map may write over a value that it reads only in the order in which it writes.
  ValueId take_input(Node& node) {
    const Access& output = node.outputs[0];
    for (const Access& input : node.inputs) {
      const ValueId id = input.value;
      const auto is_in_order = [&](const Access& each) {
        return each.value != id || graph_.is_whole(each);
      };
      if (!is_dead(id) || graph_.values[id].dtype != graph_.values[output.value].dtype ||
          !std::ranges::all_of(node.inputs, is_in_order)) {
        continue;
      }
      for (Access& each : node.inputs) {
        if (each.value == id) each.layout = output.layout;
      }
      buffers_[output.value] = buffers_[id];
      return id;
    }
    return kNone;
  }

  const Graph& graph_;
  std::vector<ValueId> buffers_;
  std::vector<int> reads_left_;
  std::vector<Step> steps_;
};

}  // namespace

Plan plan_memory(const Graph& graph, std::vector<Step> steps) {
  MemoryPlanner planner(graph, steps);
  for (Step& step : steps) planner.add(std::move(step));
  return planner.finish();
}

}  // namespace taper::fusion
