#pragma once

#include <span>
#include <vector>

#include "codegen/launch.hpp"

namespace taper::codegen {

/// The indices of a shape in row-major order, and the steps that several views take along it.
/// Axes of size 1 are dropped, and neighbours that every view crosses evenly become one. At least
/// one axis is left.
struct Space {
  Space(const Shape& whole, std::span<const View> views);
  Space(const Shape& whole, std::initializer_list<View> views)
      : Space(whole, std::span(views.begin(), views.end())) {}

  int innermost() const { return shape.rank() - 1; }

  Shape shape;
  std::vector<Strides> strides;
};

/// With size 1 on the axis, so that a Space leaves it out.
Shape without_axis(Shape shape, int axis);
/// The view, staying at index 0 on the axis.
View held_on(View view, int axis);
/// Stands for no memory: its offset in a Walk is the index on the axis.
View counter_on(const Shape& shape, int axis);

/// A Space inside a kernel.
class Walk {
 public:
  Walk(Launch& launch, const Space& space);

  /// Each view's offset at the given place in the order.
  std::vector<Value> offsets(Value place) const;

 private:
  std::vector<Value> sizes_;                 ///< Innermost first, without the outermost.
  std::vector<std::vector<Value>> strides_;  ///< For each view, innermost first.
};

}  // namespace taper::codegen
