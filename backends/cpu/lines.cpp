#include "backends/cpu/lines.hpp"

#include <algorithm>
#include <array>

#include "backends/cpu/walk.hpp"
#include "base/element.hpp"
#include "kernels/tensor/arithmetic.hpp"

namespace taper::cpu {
namespace {

using backend::View;
using kernels::FoldOp;

template <FoldOp kOp, class T>
void scan_bundle(const View& input, int axis, const View& output, const Run& lines) {
  using Total = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>;
  const T* x = input.data<T>() + lines.offsets[0];
  T* y = output.data<T>() + lines.offsets[1];
  const std::int64_t length = input.shape()[axis];
  const std::int64_t x_stride = input.strides()[axis];
  const std::int64_t y_stride = output.strides()[axis];
  const auto [x_step, y_step, unused] = lines.steps;
  const std::int64_t count = lines.count;
  const auto advance = [](Total& total, T next) {
    total = kernels::combine<kOp>(total, convert<Total>(next));
    return convert<T>(total);
  };
  if (count == 1) {
    Total total = kernels::identity<kOp, Total>();
    for (std::int64_t i = 0; i < length; ++i) y[i * y_stride] = advance(total, x[i * x_stride]);
    return;
  }
  std::array<Total, kMaxBundle> totals;
  std::fill_n(totals.begin(), count, kernels::identity<kOp, Total>());
  for (std::int64_t i = 0; i < length; ++i) {
    for (std::int64_t line = 0; line < count; ++line) {
      y[i * y_stride + line * y_step] = advance(totals[line], x[i * x_stride + line * x_step]);
    }
  }
}

template <class T>
bool matches(T element, T value) {
  if constexpr (kIsHalf<T>) {
    return matches(static_cast<float>(element), static_cast<float>(value));
  } else {
    // A line with a NaN has NaN for its value. `||` would branch.
    return static_cast<int>(element == value) + static_cast<int>(kernels::is_nan(element)) != 0;
  }
}

/// Counting the matches in a block needs no branch, so the compiler can use vectors for it.
template <class T>
std::int64_t find_in_line(const T* x, std::int64_t stride, std::int64_t length, T value) {
  constexpr std::int64_t kBlock = 64;
  std::int64_t at = 0;
  for (; stride == 1 && at + kBlock < length; at += kBlock) {
    int found = 0;
    for (std::int64_t i = 0; i < kBlock; ++i) found += matches(x[at + i], value) ? 1 : 0;
    if (found != 0) break;
  }
  while (at < length - 1 && !matches(x[at * stride], value)) ++at;
  return at;
}

template <class T>
void find_in_bundle(const View& input, int axis, const View& values, const View& positions,
                    const Run& lines) {
  const T* x = input.data<T>() + lines.offsets[0];
  const std::int64_t length = input.shape()[axis];
  const std::int64_t stride = input.strides()[axis];
  const auto [x_step, step, unused] = lines.steps;
  const std::int64_t count = lines.count;
  const T* wanted = values.data<T>() + lines.offsets[1];
  std::int32_t* places = positions.data<std::int32_t>() + lines.offsets[1];
  if (count == 1) {
    *places = static_cast<std::int32_t>(find_in_line(x, stride, length, *wanted));
    return;
  }
  // Backward, so that the first match is the one that stays.
  std::array<std::int32_t, kMaxBundle> found{};
  for (auto i = static_cast<std::int32_t>(length - 1); i >= 0; --i) {
    for (std::int64_t line = 0; line < count; ++line) {
      found[line] = matches(x[i * stride + line * x_step], wanted[line * step]) ? i : found[line];
    }
  }
  for (std::int64_t line = 0; line < count; ++line) places[line * step] = found[line];
}

}  // namespace

void scan(backend::ReduceOp op, const View& input, int axis, const View& output) {
  const auto scan_lines = visit_dtype(input.dtype, [op]<class T>() {
    using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
    return op == backend::ReduceOp::sum ? &scan_bundle<FoldOp::sum, Stored>
                                        : &scan_bundle<FoldOp::prod, Stored>;
  });
  for_each_bundle(input.shape(), axis, {input.strides(), output.strides()},
                  [&](const Run& lines) { scan_lines(input, axis, output, lines); });
}

void find_first(const View& input, const View& values, const View& positions) {
  int axis = 0;
  while (axis < input.shape().rank() && input.shape()[axis] == positions.shape()[axis]) ++axis;
  if (axis == input.shape().rank()) {
    std::fill_n(positions.data<std::int32_t>(), positions.shape().numel(), 0);
    return;
  }
  const auto find = visit_dtype(input.dtype, []<class T>() { return &find_in_bundle<T>; });
  for_each_bundle(input.shape(), axis, {input.strides(), positions.strides()},
                  [&](const Run& lines) { find(input, axis, values, positions, lines); });
}

}  // namespace taper::cpu
