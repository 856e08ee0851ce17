#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <vector>

#include "stream/aligned_vector.hpp"
#include "stream/plan.hpp"

namespace taper::stream {

template <class T>
class Histories;

struct EngineOptions {
  /// Running rate over training rate, from 1 to kMaxRecurrentDelay. Above 1, the feedback of each
  /// recurrent layer takes that many frames (RTNeural's correction). Convolutions are unchanged.
  double recurrent_delay = 1;
};

/// A plan and one arena: the network alone, at one rate, with knobs as plain input channels. Only
/// construction allocates or throws. The caller flushes denormals.
template <class T>
class Engine {
 public:
  explicit Engine(std::shared_ptr<const Plan<T>> plan, const EngineOptions& options = {});
  Engine(Engine&&) noexcept = default;
  Engine& operator=(Engine&&) noexcept = default;

  int input_channels() const noexcept { return input_channels_; }
  int output_channels() const noexcept { return output_channels_; }

  /// Any number of interleaved frames. A non-finite input counts as 0. The buffers are apart, or
  /// start together if the output is no longer, or end together if it is.
  void process(const T* input, T* output, std::size_t frames) noexcept {
    constexpr std::size_t kChunk = kernels::stream::kChunk;
    for (; frames > kChunk; frames -= kChunk) {
      process_chunk(input, output, kChunk);
      input += kChunk * static_cast<std::size_t>(input_channels_);
      output += kChunk * static_cast<std::size_t>(output_channels_);
    }
    if (frames > 0) process_chunk(input, output, static_cast<int>(frames));
  }

  /// One frame, whose buffers may start together. Gives true, as a FrameKernel does.
  bool process_frame(const T* input, T* output) noexcept {
    if (frame_kernel_ == nullptr) return process_frame_in_steps(input, output);
    return frame_kernel_(*calls_.front().step, input, output);
  }

  /// Makes the present state the one to restore. At first that is the state before any frame.
  void save() noexcept;
  void restore() noexcept;

 private:
  struct Call {
    kernels::stream::Kernel<T> kernel;
    const kernels::stream::Step* step;
  };

  struct Stretch {
    T* values;
    std::size_t count;
  };

  void process_chunk(const T* input, T* output, int frames) noexcept {
    T** const slots = slots_.data();
    slots[kInputSlot] = const_cast<T*>(input);  // No step writes it.
    slots[kOutputSlot] = output;
    const Call* call = calls_.data();
    do {
      call->kernel(*call->step, slots, frames);
    } while ((++call)->kernel != nullptr);
  }

  // Apart, so that `process_frame` saves no registers.
  [[gnu::noinline]] bool process_frame_in_steps(const T* input, T* output) noexcept {
    process_chunk(input, output, 1);
    return true;
  }

  kernels::stream::FrameKernel<T> frame_kernel_;
  int input_channels_;
  int output_channels_;
  std::vector<T*> slots_;
  std::vector<Call> calls_;  ///< At least one, and then one with no kernel.
  std::shared_ptr<const Histories<T>> histories_;
  AlignedVector<T> arena_;
  std::vector<Stretch> state_;  ///< All that outlasts a call, once the histories are rewound.
  std::vector<T> saved_;
  std::vector<std::shared_ptr<const kernels::stream::Step>> own_steps_;
  std::shared_ptr<const Plan<T>> plan_;
};

}  // namespace taper::stream
