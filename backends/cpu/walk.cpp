#include "backends/cpu/walk.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/shape_math.hpp"
#include "runtime/parallel.hpp"

namespace taper::cpu {
namespace {

/// A stride's place in the order of memory; unsigned, so that zero comes out largest.
std::uint64_t spread(std::int64_t stride) {
  return static_cast<std::uint64_t>(std::abs(stride)) - 1;
}

}  // namespace

void simplify_axes(Shape& shape, std::span<Strides> strides) {
  std::array<int, kMaxRank> order{};
  int count = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) continue;
    int place = count++;
    for (; place > 0 && spread(strides[0][order[place - 1]]) < spread(strides[0][axis]); --place) {
      order[place] = order[place - 1];
    }
    order[place] = axis;
  }

  Shape joined;
  std::array<int, kMaxRank> innermost{};  // Of the old axes that each new one is made from.
  for (int i = 0; i < count; ++i) {
    const int axis = order[i];
    const auto continues = [&](const Strides& operand) {
      return operand[order[i - 1]] == operand[axis] * shape[axis];
    };
    if (i == 0 || !std::ranges::all_of(strides, continues)) joined.push_back(1);
    joined[joined.rank() - 1] *= shape[axis];
    innermost[joined.rank() - 1] = axis;
  }
  for (Strides& operand : strides) {
    Strides kept;
    for (int axis = 0; axis < joined.rank(); ++axis) kept.push_back(operand[innermost[axis]]);
    if (count == 0) kept.push_back(1);
    operand = kept;
  }
  if (count == 0) joined.push_back(1);
  shape = joined;
}

void for_each_run(Shape shape, std::array<Strides, 3> strides, std::int64_t longest,
                  std::int64_t cost, FunctionRef<void(const Run&)> body) {
  simplify_axes(shape, strides);
  const int last = shape.rank() - 1;
  const std::int64_t length = shape[last];
  longest = std::min(longest, length);
  shape[last] = ceil_div(length, longest);
  std::array<std::int64_t, 3> steps{};
  for (std::size_t i = 0; i < steps.size(); ++i) {
    steps[i] = std::exchange(strides[i][last], strides[i][last] * longest);
  }
  const auto cover = [&](std::int64_t begin, std::int64_t end) {
    Odometer at(shape, begin);
    for (std::int64_t run = begin; run < end; ++run, at.advance()) {
      body({{at.offset(strides[0]), at.offset(strides[1]), at.offset(strides[2])},
            steps,
            std::min(longest, length - at[last] * longest)});
    }
  };
  runtime::parallel_for(shape.numel(), kGrain / (longest * cost), cover);
}

void for_each_bundle(Shape shape, int axis, const std::array<Strides, 3>& strides,
                     FunctionRef<void(const Run&)> body) {
  const std::int64_t length = std::exchange(shape[axis], 1);
  bool side_by_side = length == 1;
  for (int other = 0; other < shape.rank(); ++other) {
    side_by_side |= shape[other] > 1 && spread(strides[0][other]) < spread(strides[0][axis]);
  }
  for_each_run(shape, strides, side_by_side ? kMaxBundle : 1, length, body);
}

}  // namespace taper::cpu
