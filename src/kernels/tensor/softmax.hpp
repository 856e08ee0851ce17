#pragma once

#include <cstdint>

// op::Softmax on f32. `y` may be `x`.
namespace taper::kernels {

struct SoftmaxLines {
  const float* x;
  float* y;
  std::int64_t count;   ///< Of lines.
  std::int64_t length;  ///< Of each line.
  bool log;
};

/// Each line is a run of adjacent elements, and follows the one before.
void softmax_rows(const SoftmaxLines& lines);

inline constexpr std::int64_t kMaxSoftmaxColumns = 1024;

/// Up to kMaxSoftmaxColumns lines lie side by side, and each has its elements `stride` apart. They
/// are worked on in `work`, which has the same form with `work_stride`, and may be `y`.
void softmax_columns(const SoftmaxLines& lines, std::int64_t stride, float* work,
                     std::int64_t work_stride);

}  // namespace taper::kernels
