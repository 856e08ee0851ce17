#include <algorithm>

#include "kernels/matrix/multiply.hpp"
#include "kernels/simd.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matrix/dot_products.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int kDotColumns = 4;

/// Up to kDotColumns columns of `Rows` rows. The depth is one vector at least.
template <int Rows, class T>
void add_dot_tile(std::int64_t columns, std::int64_t depth, Matrix<const T> left,
                  Matrix<const T> right, Matrix<T> output) {
  const hn::ScalableTag<T> d;
  constexpr std::int64_t kLanes = hn::MaxLanes(d);
  const T* lines[kDotColumns];
  hn::Vec<decltype(d)> sums[kDotColumns][Rows];
  // The first vector counts only as far as makes the rest a whole number of vectors.
  const std::int64_t head = (depth - 1) % kLanes + 1;
  const auto in_head = hn::FirstN(d, head);
  TAPER_UNROLL(4)
  for (int c = 0; c < kDotColumns; ++c) {
    // Missing columns repeat the last one, and their sums are dropped.
    lines[c] = right.at(0, std::min<std::int64_t>(c, columns - 1));
    for (int r = 0; r < Rows; ++r) {
      const auto products = hn::Mul(hn::LoadU(d, left.at(r, 0)), hn::LoadU(d, lines[c]));
      sums[c][r] = hn::IfThenElseZero(in_head, products);
    }
  }
  for (std::int64_t k = head; k < depth; k += kLanes) {
    TAPER_UNROLL(4)
    for (int c = 0; c < kDotColumns; ++c) {
      const auto column = hn::LoadU(d, lines[c] + k);
      for (int r = 0; r < Rows; ++r) {
        sums[c][r] = hn::MulAdd(hn::LoadU(d, left.at(r, 0) + k), column, sums[c][r]);
      }
    }
  }

  TAPER_UNROLL(4)
  for (int c = 0; c < kDotColumns; ++c) {
    for (int r = 0; r < Rows; ++r) {
      if (c < columns) *output.at(r, c) += hn::GetLane(hn::SumOfLanes(d, sums[c][r]));
    }
  }
}

template <class T>
void add_dots(std::int64_t rows, std::int64_t columns, std::int64_t depth, Matrix<const T> left,
              Matrix<const T> right, Matrix<T> output) {
  if (depth < static_cast<std::int64_t>(hn::Lanes(hn::ScalableTag<T>()))) {
    for (std::int64_t r = 0; r < rows; ++r) {
      for (std::int64_t c = 0; c < columns; ++c) {
        T sum = 0;
        for (std::int64_t k = 0; k < depth; ++k) sum += *left.at(r, k) * *right.at(k, c);
        *output.at(r, c) += sum;
      }
    }
    return;
  }
  for (std::int64_t c = 0; c < columns; c += kDotColumns) {
    for (std::int64_t r = 0; r < rows; r += 2) {
      const auto add_tile = r + 1 < rows ? add_dot_tile<2, T> : add_dot_tile<1, T>;
      add_tile(columns - c, depth, left.from(r, 0), right.from(0, c), output.from(r, c));
    }
  }
}

}  // namespace
}  // namespace taper::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taper::kernels {

template <class T>
void add_dot_products(std::int64_t rows, std::int64_t columns, std::int64_t depth,
                      Matrix<const T> left, Matrix<const T> right, Matrix<T> output) {
  TAPER_FOR_ACTIVE_TARGET(add_dots<T>)(rows, columns, depth, left, right, output);
}

template void add_dot_products(std::int64_t, std::int64_t, std::int64_t, Matrix<const float>,
                               Matrix<const float>, Matrix<float>);
template void add_dot_products(std::int64_t, std::int64_t, std::int64_t, Matrix<const double>,
                               Matrix<const double>, Matrix<double>);

}  // namespace taper::kernels
#endif
