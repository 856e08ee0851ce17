#pragma once

#include <array>

#include "codegen/launch.hpp"
#include "taper/backend/composite.hpp"

namespace taper::codegen {

/// Height, then width.
using Point = std::array<Value, 2>;

/// The point at a place in the row-major order of a plane.
inline Point point_at(Value place, Value width) {
  const auto [y, x] = divide(place, width);
  return {y, x};
}

/// An [N, C, H, W] view inside a kernel.
class Images {
 public:
  Images(Launch& launch, const View& view) : array_(launch.input(view)) {
    for (int axis = 0; axis < 4; ++axis) {
      sizes_[axis] = launch.index(view.shape()[axis]);
      strides_[axis] = launch.stride(view, axis);
    }
  }

  Value size(int axis) const { return sizes_[axis]; }

  Value contains(const Point& point) const {
    return (point[0] >= 0) & (point[0] < size(2)) & (point[1] >= 0) & (point[1] < size(3));
  }

  Value at(Value image, Value channel, const Point& point) const {
    return array_.load((image * strides_[0]) + (channel * strides_[1]) + (point[0] * strides_[2]) +
                       (point[1] * strides_[3]));
  }

  /// Zero unless `exists`.
  Value at_or_zero(Value exists, Value image, Value channel, const Point& point) const {
    return select(
        exists, at(image, channel, {select(exists, point[0], 0), select(exists, point[1], 0)}), 0);
  }

 private:
  Array array_;
  std::array<Value, 4> sizes_;
  std::array<Value, 4> strides_;
};

/// An op::Window inside a kernel.
struct Sliding {
  Sliding(Launch& launch, const op::Window& window) {
    for (int i = 0; i < 2; ++i) {
      kernel[i] = launch.index(window.kernel[i]);
      stride[i] = launch.index(window.stride[i]);
      padding[i] = launch.index(window.padding[i]);
      dilation[i] = launch.index(window.dilation[i]);
    }
  }

  /// The input's point under one tap of the window at a position. It may be in the padding.
  Point under(const Point& position, const Point& tap) const {
    return {(position[0] * stride[0]) - padding[0] + (tap[0] * dilation[0]),
            (position[1] * stride[1]) - padding[1] + (tap[1] * dilation[1])};
  }

  Point kernel;
  Point stride;
  Point padding;
  Point dilation;
};

}  // namespace taper::codegen
