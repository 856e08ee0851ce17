#include "kernels/matrix/depthwise.hpp"

#include <algorithm>

#include "kernels/simd.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matrix/depthwise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;
constexpr std::int64_t kLanes = hn::MaxLanes(Tag());

// A tile is one vector wide and several rows tall, so each load serves up to three row taps.
// Seven rows and three taps leave two of AVX2's registers spare.
constexpr int kTallTile = 7;
constexpr int kTapGroup = 3;

/// What one column tap reads for a tile: a strip of the input, masked where it leaves the plane.
struct Strip {
  const float* top;
  std::int64_t stride;
  hn::Mask<Tag> inside;

  HWY_INLINE Vector row(std::int64_t index) const {
    return hn::IfThenElseZero(inside, hn::LoadU(Tag(), top + index * stride));
  }
};

/// The outputs from (y, x) on, `count` of them across.
struct Tile {
  std::int64_t y;
  std::int64_t x;
  std::int64_t count;
};

/// Calls `visitor.visit<Taps>(strip, i, j)` for groups of row taps from i on, in every column j.
template <class Visitor>
HWY_INLINE void for_each_tap_group(const SlidingPlane& plane, const Tile& tile, Visitor& visitor) {
  const Tag d;
  const std::int64_t stride = plane.input_columns;
  for (std::int64_t j = 0; j < plane.column_taps; ++j) {
    const std::int64_t column = tile.x + plane.first_column + j * plane.column_step;
    const std::int64_t begin = std::max<std::int64_t>(-column, 0);
    const std::int64_t end = std::min(tile.count, stride - column);
    if (begin >= end) continue;
    const float* top = plane.input + tile.y * stride + column;
    const auto inside = hn::AndNot(hn::FirstN(d, begin), hn::FirstN(d, end));
    std::int64_t i = 0;
    for (; i + kTapGroup <= plane.row_taps; i += kTapGroup) {
      visitor.template visit<kTapGroup>({top + i * stride, stride, inside}, i, j);
    }
    for (; i < plane.row_taps; ++i)
      visitor.template visit<1>({top + i * stride, stride, inside}, i, j);
  }
}

template <int Rows>
struct Filtering {
  Matrix<const float> weights;
  Vector sums[Rows];

  template <int Taps>
  HWY_INLINE void visit(const Strip& strip, std::int64_t i, std::int64_t j) {
    Vector factors[Taps];
    TAPER_UNROLL(3)
    for (int t = 0; t < Taps; ++t) factors[t] = hn::Set(Tag(), *weights.at(i + t, j));
    TAPER_UNROLL(9)
    for (int r = 0; r < Rows + Taps - 1; ++r) {
      const Vector input = strip.row(r);
      TAPER_UNROLL(3)
      for (int t = 0; t < Taps; ++t) {
        if (r >= t && r - t < Rows) sums[r - t] = hn::MulAdd(factors[t], input, sums[r - t]);
      }
    }
  }

  static void run(const SlidingPlane& plane, std::int64_t y, Matrix<const float> weights,
                  float bias, float* output) {
    const Tag d;
    const std::int64_t columns = plane.columns;
    for (std::int64_t next = 0; next < columns; next += kLanes) {
      // A last tile that overlaps the one before is cheaper than masked stores.
      const Tile tile{y, std::max<std::int64_t>(std::min(next, columns - kLanes), 0),
                      std::min(kLanes, columns)};
      Filtering filtering;
      filtering.weights = weights;
      TAPER_UNROLL(7)
      for (Vector& sum : filtering.sums) sum = hn::Set(d, bias);
      for_each_tap_group(plane, tile, filtering);
      TAPER_UNROLL(7)
      for (int r = 0; r < Rows; ++r) {
        const std::int64_t at = (y + r) * columns + tile.x;
        // In a narrow plane, what overruns a row is replaced when the next ones are written.
        const std::int64_t room = plane.rows * columns - at;
        if (room >= kLanes) {
          hn::StoreU(filtering.sums[r], d, output + at);
        } else {
          lanes::store_first(filtering.sums[r], d, output + at, room);
        }
      }
    }
  }
};

template <int Rows>
struct Differentiating {
  Matrix<float> sums;
  Vector gradients[Rows];

  template <int Taps>
  HWY_INLINE void visit(const Strip& strip, std::int64_t i, std::int64_t j) {
    const Tag d;
    Vector totals[Taps];
    TAPER_UNROLL(3)
    for (int t = 0; t < Taps; ++t) totals[t] = hn::Zero(d);
    TAPER_UNROLL(9)
    for (int r = 0; r < Rows + Taps - 1; ++r) {
      const Vector input = strip.row(r);
      TAPER_UNROLL(3)
      for (int t = 0; t < Taps; ++t) {
        if (r >= t && r - t < Rows) totals[t] = hn::MulAdd(gradients[r - t], input, totals[t]);
      }
    }
    TAPER_UNROLL(3)
    for (int t = 0; t < Taps; ++t) {
      float* sum = sums.at(i + t, j);
      hn::StoreU(hn::Add(hn::LoadU(d, sum), hn::IfThenElseZero(strip.inside, totals[t])), d, sum);
    }
  }

  static void run(const SlidingPlane& plane, std::int64_t y, const float* gradient, float* sums) {
    const Tag d;
    const std::int64_t columns = plane.columns;
    for (std::int64_t x = 0; x < columns; x += kLanes) {
      const Tile tile{y, x, std::min(kLanes, columns - x)};
      Differentiating differentiating;
      differentiating.sums = {sums, plane.column_taps * kLanes, kLanes};
      TAPER_UNROLL(7)
      for (int r = 0; r < Rows; ++r) {
        const std::int64_t at = (y + r) * columns + x;
        const std::int64_t room = plane.rows * columns - at;
        differentiating.gradients[r] = room >= kLanes
                                           ? hn::LoadU(d, gradient + at)
                                           : lanes::load_first(d, gradient + at, room, hn::Zero(d));
      }
      for_each_tap_group(plane, tile, differentiating);
    }
  }
};

template <template <int> class Pass, class... Arguments>
void run_down(const SlidingPlane& plane, Arguments... arguments) {
  std::int64_t y = 0;
  for (; y + kTallTile <= plane.rows; y += kTallTile) Pass<kTallTile>::run(plane, y, arguments...);
  for (; y + 2 <= plane.rows; y += 2) Pass<2>::run(plane, y, arguments...);
  if (y < plane.rows) Pass<1>::run(plane, y, arguments...);
}

void filter_plane(const SlidingPlane& plane, Matrix<const float> weights, float bias,
                  float* output) {
  run_down<Filtering>(plane, weights, bias, output);
}

void differentiate_plane(const SlidingPlane& plane, const float* gradient, float* sums) {
  run_down<Differentiating>(plane, gradient, sums);
}

}  // namespace
}  // namespace taper::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taper::kernels {

void slide_filter(const SlidingPlane& plane, Matrix<const float> weights, float bias,
                  float* output) {
  TAPER_FOR_ACTIVE_TARGET(filter_plane)(plane, weights, bias, output);
}

void add_filter_gradient(const SlidingPlane& plane, const float* gradient, float* sums) {
  TAPER_FOR_ACTIVE_TARGET(differentiate_plane)(plane, gradient, sums);
}

}  // namespace taper::kernels
#endif
