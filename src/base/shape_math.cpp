#include "base/shape_math.hpp"

#include "base/fail.hpp"

namespace taper {

std::int64_t checked_numel(std::string_view op, const Shape& shape) {
  // Sizes of 0 are passed over, since strides are products of the other sizes.
  double bound = 1;
  for (const std::int64_t size : shape) {
    if (size < 0) fail(op, ": sizes cannot be negative: ", shape);
    if (size > 0) bound *= static_cast<double>(size);
  }
  if (bound > static_cast<double>(kMaxElements)) fail(op, ": ", shape, " has too many elements");
  return shape.numel();
}

void fail_axis(std::string_view op, std::int64_t axis, const Shape& shape) {
  fail(op, ": axis ", axis, " is out of range for shape ", shape);
}

Shape broadcast_shapes(std::string_view op, const Shape& left, const Shape& right) {
  const bool left_is_longer = left.rank() >= right.rank();
  Shape result = left_is_longer ? left : right;
  const Shape& shorter = left_is_longer ? right : left;
  const int added = result.rank() - shorter.rank();
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    std::int64_t& size = result[axis + added];
    if (size == 1) size = shorter[axis];
    if (size != shorter[axis] && shorter[axis] != 1) {
      fail(op, ": shapes ", left, " and ", right, " do not broadcast");
    }
  }
  checked_numel(op, result);
  return result;
}

Layout broadcast_to(const Layout& layout, const Shape& shape) {
  Layout result{.shape = shape, .strides = shape, .offset = layout.offset};
  const int added = shape.rank() - layout.shape.rank();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool kept = axis >= added && layout.shape[axis - added] == shape[axis];
    result.strides[axis] = kept ? layout.strides[axis - added] : 0;
  }
  return result;
}

}  // namespace taper
