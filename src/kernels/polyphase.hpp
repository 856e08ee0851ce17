#pragma once

#include <cstddef>
#include <cstdint>

namespace taper::kernels {

/// A row of taps is a whole number of this many, and starts on a cache line.
inline constexpr std::ptrdiff_t kPolyphaseRowUnit = 16;

/// A filter between two rates, whose periods are whole numbers of ticks.
template <class T>
struct Polyphase {
  /// `phases` + 1 rows of `length`, for times evenly spaced over an input period, both ends
  /// included. With fewer phases than ticks, neighbouring rows are interpolated.
  const T* taps = nullptr;
  std::ptrdiff_t length = 0;
  std::int64_t phases = 1;
  std::int64_t input_period = 1;
  std::int64_t output_period = 1;
};

/// Writes `count` values, `stride` apart, the first for `time`. The value for time t is the row for
/// t % input_period times the `length` samples from input[t / input_period] on.
template <class T>
using PolyphaseKernel = void (*)(const Polyphase<T>& filter, const T* input, std::int64_t time,
                                 T* output, std::size_t stride, std::size_t count) noexcept;

/// For the active target.
template <class T>
PolyphaseKernel<T> polyphase_kernel();

}  // namespace taper::kernels
