#include "stream/plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/fail.hpp"
#include "base/overloaded.hpp"
#include "kernels/stream/plain.hpp"

namespace taper::stream {
namespace {

namespace steps = kernels::stream;

/// A recurrent layer's state as its step lays it out, before the first frame.
template <class T>
std::vector<double> initial_state(const operation::Recurrent& layer, int padded_units) {
  std::vector<double> state((layer.states.size() + 1) * static_cast<std::size_t>(padded_units));
  auto target = state.begin();
  for (const Weights& part : layer.states) {
    const auto is_finite = [](double x) { return std::abs(x) <= std::numeric_limits<T>::max(); };
    if (!std::ranges::all_of(part.values, is_finite)) fail("its initial state is not finite");
    std::ranges::copy(part.values, target);
    target += padded_units;
  }
  return state;
}

template <class T>
steps::FrameKernel<T> lone_kernel(const Operation& operation, const steps::Step& step,
                                  const steps::KernelTable<T>& table) {
  if (table.lone_step == nullptr) return nullptr;
  if (std::holds_alternative<operation::Affine>(operation.action)) {
    return table.lone_step(&static_cast<const steps::Affine<T>&>(step));
  }
  if (std::holds_alternative<operation::Map>(operation.action)) {
    return table.lone_step(&static_cast<const steps::Map&>(step));
  }
  if (std::holds_alternative<operation::Softmax>(operation.action)) {
    return table.lone_step(&static_cast<const steps::Softmax&>(step));
  }
  return nullptr;
}

}  // namespace

template <class T>
Plan<T>::Plan(const graph::Graph& graph, const steps::KernelTable<T>& table,
              std::optional<SignalLayout> layout) {
  Program program = lower(graph);
  layout_ =
      layout && can_be_planar(program) ? *layout : choose_layout(program, table.channel_lanes);
  if (layout_ == SignalLayout::interleaved) elide_edge_copies(program);
  arena_ = ArenaMap::of(program, layout_);
  for (const Operation& operation : program.operations) {
    try {
      calls_.push_back(compile(operation, program, table));
    } catch (const Error& error) {
      fail(operation.name, ": ", error.what());
    }
  }
  if (layout_ == SignalLayout::interleaved && table.affine_on_input != nullptr &&
      only_second_reads_input(program) &&
      std::holds_alternative<operation::Affine>(program.operations[1].action)) {
    const auto& step = static_cast<const steps::Affine<T>&>(*calls_[1].step);
    if (const steps::Kernel<T> kernel = table.affine_on_input(step)) {
      calls_[1].kernel = kernel;
      calls_.erase(calls_.begin());
    }
  }
  if (calls_.size() == 1) {
    frame_kernel_ = lone_kernel(program.operations.back(), *calls_.front().step, table);
  }
}

template <class T>
typename Plan<T>::Call Plan<T>::compile(const Operation& operation, const Program& program,
                                        const steps::KernelTable<T>& table) {
  const steps::Signal output = arena_.signal(operation.output);
  const int channels = program.signal(operation.output).channels;
  const bool planar = layout_ == SignalLayout::planar;
  const auto input = [&] { return arena_.signal(operation.inputs.front()); };

  const auto with = []<class Step>(steps::Kernel<T> kernel, Step step) {
    return Call{kernel, std::make_shared<const Step>(std::move(step)),
                std::is_same_v<Step, steps::Recurrent<T>>};
  };
  const auto choose = [&](auto entry, auto step) {
    steps::Kernel<T> kernel = table.*entry != nullptr ? (table.*entry)(step) : nullptr;
    if (kernel == nullptr) kernel = (steps::plain_kernels<T>().*entry)(step);
    return with(kernel, std::move(step));
  };
  using Table = steps::KernelTable<T>;
  const auto map = [&](graph::MapOp op) {
    const steps::Signal last = arena_.signal(operation.inputs.back());
    return choose(
        &Table::map,
        steps::Map{{}, op, planar ? channels : 1, planar ? 1 : channels, {input(), last}, output});
  };

  return std::visit(
      Overloaded{[&](const operation::Affine& affine) {
                   steps::Affine<T> step = weights_.pack(affine, arena_, table.channel_lanes);
                   step.output = output;
                   step.planar = planar;
                   return choose(&Table::affine, std::move(step));
                 },
                 [&](const operation::Recurrent& layer) {
                   steps::Recurrent<T> step = weights_.pack(layer, table.channel_lanes);
                   step.input = input();
                   step.output = output;
                   step.state_slot =
                       arena_.add_state(initial_state<T>(layer, step.vectors * step.lanes));
                   return choose(&Table::recurrent, step);
                 },
                 [&](const operation::Map& elementwise) { return map(elementwise.op); },
                 [&](const operation::Softmax&) {
                   return choose(&Table::softmax, steps::Softmax{{}, channels, input(), output});
                 },
                 [&](const operation::Copy& copy) {
                   const int count = program.signal(operation.inputs.front()).channels;
                   if (count == channels && (!planar || count == 1))
                     return map(graph::MapOp::input);
                   return with(steps::copy<T>,
                               steps::Copy{{}, count, copy.first_channel, input(), output});
                 },
                 [&](const operation::Hold& hold) {
                   const int state = arena_.add_state(
                       std::vector<double>(static_cast<std::size_t>(channels) + 1));
                   return with(steps::hold<T>,
                               steps::Hold{{}, channels, hold.period, input(), output, state});
                 }},
      operation.action);
}

template class Plan<float>;
template class Plan<double>;

}  // namespace taper::stream
