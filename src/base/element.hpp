#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "base/half.hpp"
#include "taper/dtype.hpp"
#include "taper/scalar.hpp"

namespace taper {

template <class T>
inline constexpr bool kIsHalf = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

constexpr bool is_half(DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; }

/// Calls `function.operator()<T>()` with the type that stores `dtype`.
template <class Function>
decltype(auto) visit_dtype(DType dtype, Function&& function) {
  switch (dtype) {
    case DType::f32:
      return function.template operator()<float>();
    case DType::f64:
      return function.template operator()<double>();
    case DType::f16:
      return function.template operator()<Half>();
    case DType::bf16:
      return function.template operator()<BFloat16>();
    case DType::i32:
      return function.template operator()<std::int32_t>();
    case DType::i64:
      return function.template operator()<std::int64_t>();
    case DType::u8:
      return function.template operator()<std::uint8_t>();
    case DType::boolean:
      break;
  }
  return function.template operator()<bool>();
}

/// One element of MapOp::cast.
template <class To, class From>
To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (kIsHalf<From> || kIsHalf<To>) {
    if constexpr (kIsHalf<To>) {
      return To(static_cast<float>(value));
    } else {
      return convert<To>(static_cast<float>(value));
    }
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != From{0};
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    if (value > static_cast<From>(Limits::min())) return static_cast<To>(value);
    return value <= From{0} ? Limits::min() : To{0};
  } else {
    return static_cast<To>(value);
  }
}

template <class To>
To convert(const Scalar& scalar) {
  return scalar.is_integer() ? convert<To, std::int64_t>(scalar.integer())
                             : convert<To, double>(scalar.real());
}

}  // namespace taper
