#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "kernels/tensor/fold.hpp"

// For loops that are written once for integers and floating point.
namespace taper::kernels {

/// `value` in a type whose sums and products are defined on overflow: integers become unsigned.
template <class T>
constexpr auto wrapping(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_unsigned_t<decltype(+value)>>(value);
  } else {
    return value;
  }
}

template <class T>
bool is_nan([[maybe_unused]] T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(value);
  } else {
    return false;
  }
}

/// One step of a reduction. Integers wrap, and NaN wins a max or a min.
template <FoldOp kOp, class T>
T combine(T total, T next) {
  if constexpr (kOp == FoldOp::sum) return static_cast<T>(wrapping(total) + wrapping(next));
  if constexpr (kOp == FoldOp::prod) return static_cast<T>(wrapping(total) * wrapping(next));
  const T better = kOp == FoldOp::max ? std::max(total, next) : std::min(total, next);
  return is_nan(next) ? next : better;
}

template <FoldOp kOp, class T>
constexpr T identity() {
  using Limits = std::numeric_limits<T>;
  if (kOp == FoldOp::max) return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  if (kOp == FoldOp::min) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  return kOp == FoldOp::prod ? 1 : 0;
}

}  // namespace taper::kernels
