#include "formats/rearrange.hpp"

#include <cstring>

namespace taper::formats {

Array rearranged(const Array& array, const Layout& layout) {
  const std::size_t size = size_of(array.dtype);
  Array result{array.dtype, layout.shape, {}};
  result.bytes.resize(static_cast<std::size_t>(layout.shape.numel()) * size);
  std::array<std::int64_t, kMaxRank> index{};
  std::int64_t source = layout.offset;
  for (std::size_t at = 0; at < result.bytes.size(); at += size) {
    std::memcpy(&result.bytes[at], &array.bytes[static_cast<std::size_t>(source) * size], size);
    for (int axis = layout.shape.rank() - 1; axis >= 0; --axis) {
      source += layout.strides[axis];
      if (++index[axis] < layout.shape[axis]) break;
      source -= layout.strides[axis] * layout.shape[axis];
      index[axis] = 0;
    }
  }
  return result;
}

Array permuted(const Array& array, const Axes& axes) {
  const Layout source = Layout::contiguous(array.shape);
  Layout layout;
  for (const std::int64_t axis : axes) {
    layout.shape.push_back(source.shape[static_cast<int>(axis)]);
    layout.strides.push_back(source.strides[static_cast<int>(axis)]);
  }
  return rearranged(array, layout);
}

Array transposed(const Array& array) {
  Axes axes;
  for (int axis = array.shape.rank() - 1; axis >= 0; --axis) axes.push_back(axis);
  return permuted(array, axes);
}

Array cropped(const Array& array, const Shape& shape) {
  return rearranged(array, {.shape = shape, .strides = Layout::contiguous(array.shape).strides});
}

Array flipped(const Array& array) {
  Layout layout = Layout::contiguous(array.shape);
  const int last = array.shape.rank() - 1;
  layout.offset = array.shape[last] - 1;
  layout.strides[last] = -1;
  return rearranged(array, layout);
}

Array row(const Array& array, std::int64_t index) {
  Layout layout = Layout::contiguous(array.shape);
  layout.offset = index * layout.strides[0];
  layout.shape.erase(0);
  layout.strides.erase(0);
  return rearranged(array, layout);
}

Array zeros(const Shape& shape) {
  const auto count = static_cast<std::size_t>(shape.numel());
  return {DType::f64, shape, std::vector<std::byte>(count * sizeof(double))};
}

}  // namespace taper::formats
