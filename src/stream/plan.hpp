#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "graph/graph.hpp"
#include "kernels/stream/steps.hpp"
#include "stream/arena_map.hpp"
#include "stream/pack.hpp"

namespace taper::stream {

/// A graph made ready to stream in T: its steps, their weights and the map of an arena. It never
/// changes, and holds nothing of the graph.
template <class T>
class Plan {
 public:
  struct Call {
    kernels::stream::Kernel<T> kernel = nullptr;
    std::shared_ptr<const kernels::stream::Step> step;
    bool is_recurrent = false;
  };

  /// Throws, by node name, what cannot stream. A `layout` overrides the planner's choice, where
  /// the graph allows it.
  Plan(const graph::Graph& graph, const kernels::stream::KernelTable<T>& table,
       std::optional<SignalLayout> layout = std::nullopt);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  int input_channels() const { return arena_.signal(kInputSlot).frame_stride; }
  int output_channels() const { return arena_.signal(kOutputSlot).frame_stride; }
  SignalLayout layout() const { return layout_; }
  const std::vector<Call>& calls() const { return calls_; }
  /// Null, or a quicker kernel for single frames of the only call's step.
  kernels::stream::FrameKernel<T> frame_kernel() const { return frame_kernel_; }
  const ArenaMap& arena() const { return arena_; }

 private:
  Call compile(const Operation& operation, const Program& program,
               const kernels::stream::KernelTable<T>& table);

  SignalLayout layout_ = SignalLayout::interleaved;
  ArenaMap arena_;
  PackedWeights<T> weights_;
  std::vector<Call> calls_;
  kernels::stream::FrameKernel<T> frame_kernel_ = nullptr;
};

}  // namespace taper::stream
