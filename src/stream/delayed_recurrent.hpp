#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "kernels/stream/steps.hpp"

namespace taper::stream {

/// Runs a recurrent step at `delay` times its training rate, by making its feedback that many
/// frames long. With delay = n + f and raw[t] = cell(x[t], out[t - 1]), both the output and the
/// state fed back are out[t] = (1 - f) raw[t - n + 1] + f raw[t - n].
template <class T>
class DelayedRecurrent : public kernels::stream::Step {
 public:
  /// `line_slot` is to hold initial_line().
  DelayedRecurrent(kernels::stream::Kernel<T> kernel, const kernels::stream::Recurrent<T>& layer,
                   double delay, int line_slot)
      : kernel_(kernel),
        layer_(layer),
        line_slot_(line_slot),
        state_size_(std::ptrdiff_t{layer.vectors} * layer.lanes *
                    (layer.cell == kernels::stream::Cell::lstm ? 2 : 1)),
        entries_(static_cast<std::ptrdiff_t>(delay) + 1),
        fraction_(static_cast<T>(delay - std::floor(delay))) {
    layer_.input.slot = 0;
    layer_.output.slot = 1;
    layer_.state_slot = 2;
  }

  /// A ring of past raw states, all the initial one, and then the position of the oldest.
  std::vector<double> initial_line(std::span<const double> state) const {
    std::vector<double> line;
    for (std::ptrdiff_t i = 0; i < entries_; ++i) {
      line.insert(line.end(), state.begin(), state.begin() + state_size_);
    }
    line.push_back(0);
    return line;
  }

  static void run(const kernels::stream::Step& step, T* const* slots, int frames) noexcept {
    const auto& self = static_cast<const DelayedRecurrent&>(step);
    for (int t = 0; t < frames; ++t) self.run_frame(slots, t);
  }

 private:
  void run_frame(T* const* slots, int frame) const {
    T* state = slots[outer_.state_slot];
    T* output = outer_.output.at(slots, 0, frame);
    T* const one_frame[] = {outer_.input.at(slots, 0, frame), output, state};
    kernel_(layer_, one_frame, 1);

    T* line = slots[line_slot_];
    T& position = line[entries_ * state_size_];
    const auto next = [&](std::ptrdiff_t entry) { return entry + 1 == entries_ ? 0 : entry + 1; };
    const auto replaced = static_cast<std::ptrdiff_t>(position);
    std::copy_n(state, state_size_, line + replaced * state_size_);
    const T* older = line + next(replaced) * state_size_;
    const T* newer = line + next(next(replaced)) * state_size_;
    for (std::ptrdiff_t i = 0; i < state_size_; ++i) {
      state[i] = (1 - fraction_) * newer[i] + fraction_ * older[i];
    }
    position = static_cast<T>(next(replaced));
    std::copy_n(state, layer_.units, output);
  }

  kernels::stream::Kernel<T> kernel_;
  kernels::stream::Recurrent<T> layer_;           ///< Reads the slots of one frame.
  kernels::stream::Recurrent<T> outer_ = layer_;  ///< Has the plan's slots.
  int line_slot_;
  std::ptrdiff_t state_size_;
  std::ptrdiff_t entries_;
  T fraction_;
};

}  // namespace taper::stream
