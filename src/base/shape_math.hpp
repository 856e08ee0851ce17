#pragma once

#include <cstdint>
#include <string_view>

#include "taper/shape.hpp"

// `op` is the name that starts an error's message.
namespace taper {

/// No tensor is larger, so that offsets in bytes cannot overflow.
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 56;

constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// The number of elements; throws for a negative size or a product past kMaxElements.
std::int64_t checked_numel(std::string_view op, const Shape& shape);

[[noreturn]] void fail_axis(std::string_view op, std::int64_t axis, const Shape& shape);

/// `axis` in [0, rank), counting a negative one from the end.
inline int checked_axis(std::string_view op, std::int64_t axis, const Shape& shape) {
  if (axis < -shape.rank() || axis >= shape.rank()) fail_axis(op, axis, shape);
  return static_cast<int>(axis < 0 ? axis + shape.rank() : axis);
}

Shape broadcast_shapes(std::string_view op, const Shape& left, const Shape& right);

/// `layout` seen with `shape`, to which it is known to broadcast.
Layout broadcast_to(const Layout& layout, const Shape& shape);

}  // namespace taper
