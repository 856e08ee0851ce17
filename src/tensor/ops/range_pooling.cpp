// Average and adaptive pooling. Their windows are a range of rows by a range of columns, so each
// axis is pooled by itself.

#include <algorithm>
#include <vector>

#include "base/shape_math.hpp"
#include "graph/shape_rules.hpp"
#include "taper/ops/creation.hpp"
#include "taper/ops/elementwise.hpp"
#include "taper/ops/pooling.hpp"
#include "tensor/ops/index_primitives.hpp"
#include "tensor/ops/planes.hpp"

namespace taper {
namespace {

struct Range {
  std::int64_t begin;
  std::int64_t end;
  std::int64_t divisor;
};
using Ranges = std::vector<Range>;

/// The input with `axis` replaced by [ranges, longest range]. A short range repeats its last entry.
Tensor unfold(const Tensor& input, int axis, const Ranges& ranges) {
  std::int64_t longest = 0;
  for (const Range& range : ranges) longest = std::max(longest, range.end - range.begin);
  std::vector<std::int64_t> entries;
  bool is_in_order = std::ssize(ranges) * longest == input.size(axis);
  for (const Range& range : ranges) {
    for (std::int64_t i = 0; i < longest; ++i) {
      entries.push_back(std::min(range.begin + i, range.end - 1));
      is_in_order = is_in_order && entries.back() + 1 == std::ssize(entries);
    }
  }
  Shape shape = input.shape();
  shape[axis] = std::ssize(ranges);
  shape.insert(axis + 1, longest);
  return (is_in_order ? input : take_entries(input, axis, entries)).reshape(shape);
}

/// One number for each range, laid along `axis` of `like`.
template <class Field>
Tensor per_range(const Ranges& ranges, const Field& field, DType dtype, int axis,
                 const Tensor& like) {
  std::vector<std::int64_t> values(ranges.size());
  std::ranges::transform(ranges, values.begin(), field);
  Shape shape{std::ssize(values)};
  for (int inner = axis + 1; inner < like.rank(); ++inner) shape.push_back(1);
  return from_data(values, shape, {dtype, like.device()});
}

Tensor average(const Tensor& input, int axis, const Ranges& ranges) {
  Tensor windows = unfold(input, axis, ranges);
  const auto length = [](const Range& range) { return range.end - range.begin; };
  if (length(std::ranges::min(ranges, {}, length)) < windows.size(axis + 1)) {
    Tensor steps = positions(windows.size(axis + 1), input.device());
    while (steps.rank() < input.rank() - axis) steps = steps.unsqueeze(-1);
    windows = where(steps < per_range(ranges, length, DType::i32, axis, windows), windows, 0);
  }
  return windows.sum(axis + 1) / per_range(ranges, &Range::divisor, input.dtype(), axis, input);
}

ValuesAndIndices largest(const Tensor& input, int axis, const Ranges& ranges) {
  const auto [values, steps] = unfold(input, axis, ranges).max(axis + 1);
  return {values, steps + per_range(ranges, &Range::begin, DType::i32, axis, input)};
}

void check_sizes(std::string_view op, const Tensor& planes, const op::Pair& counts) {
  for (const int i : {0, 1}) {
    const std::int64_t size = planes.size(2 + i);
    if (size < 1 || counts[i] < 1) fail(op, ": cannot pool an axis of ", size, " into ", counts[i]);
    require_countable(op, std::max(size, counts[i]));
  }
  require_room(op, {planes.size(0), planes.size(1), counts[0], counts[1]}, planes);
}

Ranges adaptive_ranges(std::int64_t size, std::int64_t count) {
  Ranges ranges;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t begin = i * size / count;
    const std::int64_t end = ceil_div((i + 1) * size, count);
    ranges.push_back({begin, end, end - begin});
  }
  return ranges;
}

template <class Size>
Tensor avg_pool(std::string_view op, const Tensor& input, const AvgPoolOptions<Size>& options) {
  const Planes planes(op, input, kSpatialAxes<Size>);
  const op::Window window{.kernel = as_pair(options.kernel_size, 1),
                          .stride = as_pair(options.stride.value_or(options.kernel_size), 1),
                          .padding = as_pair(options.padding, 0)};
  const op::Pair counts =
      graph::pool_positions(op, window, planes.input().shape(), options.ceil_mode);
  check_sizes(op, planes.input(), counts);
  Tensor result = widened(planes.input());
  for (int i = 2 - kSpatialAxes<Size>; i < 2; ++i) {
    const std::int64_t size = result.size(2 + i);
    Ranges ranges;
    for (std::int64_t at = 0; at < counts[i]; ++at) {
      const std::int64_t start = (at * window.stride[i]) - window.padding[i];
      const std::int64_t stop = std::min(start + window.kernel[i], size + window.padding[i]);
      const std::int64_t begin = std::max<std::int64_t>(start, 0);
      const std::int64_t end = std::min(stop, size);
      ranges.push_back({begin, end, options.count_include_pad ? stop - start : end - begin});
    }
    result = average(result, 2 + i, ranges);
  }
  return planes.restore(result.to(input.dtype()));
}

template <class Size>
Tensor adaptive_avg_pool(std::string_view op, const Tensor& input, Size output_size) {
  const Planes planes(op, input, kSpatialAxes<Size>);
  const op::Pair counts = as_pair(output_size, 1);
  check_sizes(op, planes.input(), counts);
  Tensor result = widened(planes.input());
  for (int i = 2 - kSpatialAxes<Size>; i < 2; ++i) {
    result = average(result, 2 + i, adaptive_ranges(result.size(2 + i), counts[i]));
  }
  return planes.restore(result.to(input.dtype()));
}

template <class Size>
ValuesAndIndices adaptive_max_pool(std::string_view op, const Tensor& input, Size output_size) {
  const Planes planes(op, input, kSpatialAxes<Size>);
  const op::Pair counts = as_pair(output_size, 1);
  check_sizes(op, planes.input(), counts);
  const auto [height, width] = plane_size(planes.input());
  require_countable(op, height * width);
  // Within rows first, so that a tie goes to the first in row-major order.
  const auto [in_rows, columns] = largest(planes.input(), 3, adaptive_ranges(width, counts[1]));
  const auto [values, rows] = largest(in_rows, 2, adaptive_ranges(height, counts[0]));
  return {planes.restore(values), planes.restore(rows * width + take_along(columns, 2, rows))};
}

}  // namespace

Tensor avg_pool1d(const Tensor& input, const AvgPool1dOptions& options) {
  return avg_pool("avg_pool1d", input, options);
}

Tensor avg_pool2d(const Tensor& input, const AvgPool2dOptions& options) {
  return avg_pool("avg_pool2d", input, options);
}

Tensor adaptive_avg_pool1d(const Tensor& input, std::int64_t output_size) {
  return adaptive_avg_pool("adaptive_avg_pool1d", input, output_size);
}

Tensor adaptive_avg_pool2d(const Tensor& input, Size2d output_size) {
  return adaptive_avg_pool("adaptive_avg_pool2d", input, output_size);
}

ValuesAndIndices adaptive_max_pool1d(const Tensor& input, std::int64_t output_size) {
  return adaptive_max_pool("adaptive_max_pool1d", input, output_size);
}

ValuesAndIndices adaptive_max_pool2d(const Tensor& input, Size2d output_size) {
  return adaptive_max_pool("adaptive_max_pool2d", input, output_size);
}

}  // namespace taper
