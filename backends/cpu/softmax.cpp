#include "backends/cpu/softmax.hpp"

#include <algorithm>

#include "backends/cpu/map.hpp"
#include "backends/cpu/scratch.hpp"
#include "backends/cpu/walk.hpp"
#include "base/shape_math.hpp"
#include "kernels/tensor/softmax.hpp"
#include "runtime/parallel.hpp"

namespace taper::cpu {
namespace {

using backend::View;
using kernels::SoftmaxLines;

constexpr std::int64_t kSoftmaxGrain = kGrain / 2;
// A strip of columns should stay in the second-level cache through its three passes.
constexpr std::int64_t kStripElements = 65536;
constexpr std::int64_t kNarrowestStrip = 32;
// Up to this size a strip is copied together, as rows a power of two apart evict each other.
constexpr std::int64_t kLargestCopiedStrip = 4 * kStripElements;

void by_rows(const SoftmaxLines& all) {
  const std::int64_t grain = kSoftmaxGrain / all.length;
  runtime::parallel_for(all.count, grain, [&](std::int64_t begin, std::int64_t end) {
    SoftmaxLines part = all;
    part.x += begin * all.length;
    part.y += begin * all.length;
    part.count = end - begin;
    kernels::softmax_rows(part);
  });
}

/// The tensor is [all.count / columns, all.length, columns].
void by_columns(const SoftmaxLines& all, std::int64_t columns) {
  const std::int64_t fitting = round_up(kStripElements / all.length, kNarrowestStrip);
  const std::int64_t width =
      std::min(columns, std::clamp(fitting, kNarrowestStrip, kernels::kMaxSoftmaxColumns));
  const std::int64_t strips = ceil_div(columns, width);
  const std::int64_t work_stride = round_up(width, 16);
  const std::int64_t work_size = work_stride * all.length;
  const auto run_strips = [&](std::int64_t begin, std::int64_t end) {
    float* work = work_size <= kLargestCopiedStrip ? scratch_arrays<float>(work_size)[0] : nullptr;
    for (std::int64_t strip = begin; strip < end; ++strip) {
      const std::int64_t column = strip % strips * width;
      const std::int64_t first = strip / strips * all.length * columns + column;
      SoftmaxLines part = all;
      part.x += first;
      part.y += first;
      part.count = std::min(width, columns - column);
      if (work != nullptr) {
        kernels::softmax_columns(part, columns, work, work_stride);
      } else {
        kernels::softmax_columns(part, columns, part.y, columns);
      }
    }
  };
  runtime::parallel_for(all.count / columns * strips, kSoftmaxGrain / work_size, run_strips);
}

}  // namespace

void softmax(backend::Backend& /*backend*/, const op::Softmax& op, std::span<const View> inputs,
             std::span<const View> outputs) {
  const View& output = outputs[0];
  const bool is_contiguous = inputs[0].layout.is_contiguous();
  if (!is_contiguous) copy(inputs[0], output);
  const Shape& shape = output.shape();
  const SoftmaxLines all{.x = (is_contiguous ? inputs[0] : output).data<float>(),
                         .y = output.data<float>(),
                         .count = shape.numel() / shape[op.axis],
                         .length = shape[op.axis],
                         .log = op.log};
  std::int64_t columns = 1;
  for (int axis = op.axis + 1; axis < shape.rank(); ++axis) columns *= shape[axis];
  if (columns == 1) {
    by_rows(all);
  } else {
    by_columns(all, columns);
  }
}

}  // namespace taper::cpu
