#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/polyphase.hpp"
#include "stream/aligned_vector.hpp"

namespace taper::stream {

/// The host's rate and the model's, as periods in ticks of a common clock. Time is then counted in
/// integers, and the two sides never drift apart.
struct RatePair {
  /// Takes the rates to a thousandth of a hertz. Throws if they are too far apart.
  static RatePair of(double host_rate, double model_rate);

  bool differ() const { return host_period != model_period; }
  /// A Resampler's, both ways together, around a model that itself lags by `model_latency` of its
  /// frames. In the host's frames.
  int latency(int model_latency = 0) const;

  std::int64_t host_period = 1;
  std::int64_t model_period = 1;
};

/// Takes blocks of interleaved frames to a model's rate, and the model's answers back. Only
/// construction allocates or throws.
template <class T>
class Resampler {
 public:
  Resampler(RatePair rates, std::size_t inputs, std::size_t outputs, std::size_t max_frames,
            int model_latency = 0);

  int latency() const noexcept { return latency_; }
  /// The most that to_model returns.
  std::size_t max_model_frames() const noexcept { return max_model_frames_; }

  /// Returns how many frames it wrote, `stride` values apart. A non-finite sample counts as 0.
  std::size_t to_model(const T* input, std::size_t frames, T* model_input,
                       std::size_t stride) noexcept;
  /// Reads as many frames as the last to_model wrote, and writes as many as that read.
  void to_host(const T* model_output, T* output) noexcept;

  /// Says that the model gave this frame before the start, so that its offset makes no click.
  void rest_at(std::span<const T> model_output) noexcept;
  void reset() noexcept;

 private:
  /// One way: a filter, and a line of samples for each channel.
  class Stage {
   public:
    Stage(std::int64_t input_period, std::int64_t output_period, std::int64_t width,
          std::size_t channels, std::size_t max_frames);
    // A copy's filter would point to the original's taps.
    Stage(Stage&&) noexcept = default;
    Stage& operator=(Stage&&) noexcept = default;

    /// `time` is that of the first output frame after the first input frame, and may be as much as
    /// an input period before it.
    void convert(const T* input, std::size_t frames, std::int64_t time, T* output,
                 std::size_t stride, std::size_t count) noexcept;
    void fill_past(std::size_t channel, T value) noexcept;
    std::size_t channels() const noexcept { return channels_; }

   private:
    kernels::PolyphaseKernel<T> kernel_ = kernels::polyphase_kernel<T>();
    kernels::Polyphase<T> filter_;
    AlignedVector<T> taps_;
    std::size_t channels_;
    std::size_t line_size_;
    std::vector<T> lines_;  ///< Each is a row's length of the past, then room for a block.
  };

  RatePair rates_;
  int latency_;
  std::size_t max_model_frames_;
  Stage to_model_;
  Stage to_host_;
  std::vector<T> rest_;
  std::int64_t model_time_ = 0;  ///< From the block's start to the first model frame in it.
  std::size_t frames_ = 0;
  std::size_t model_frames_ = 0;
};

}  // namespace taper::stream
