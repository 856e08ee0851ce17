#include "codegen/walk.hpp"

namespace taper::codegen {

Space::Space(const Shape& whole, std::span<const View> views) : strides(views.size()) {
  for (int axis = 0; axis < whole.rank(); ++axis) {
    if (whole[axis] == 1) continue;
    bool merges = shape.rank() > 0;
    for (std::size_t i = 0; merges && i < views.size(); ++i) {
      merges = strides[i][innermost()] == views[i].strides()[axis] * whole[axis];
    }
    if (!merges) {
      shape.push_back(1);
      for (Strides& steps : strides) steps.push_back(0);
    }
    shape[innermost()] *= whole[axis];
    for (std::size_t i = 0; i < views.size(); ++i) {
      strides[i][innermost()] = views[i].strides()[axis];
    }
  }
  if (shape.rank() > 0) return;
  shape.push_back(1);
  for (Strides& steps : strides) steps.push_back(0);
}

Shape without_axis(Shape shape, int axis) {
  shape[axis] = 1;
  return shape;
}

View held_on(View view, int axis) {
  view.layout.strides[axis] = 0;
  return view;
}

View counter_on(const Shape& shape, int axis) {
  View counter{.layout = {shape, shape}};
  for (int other = 0; other < shape.rank(); ++other) {
    counter.layout.strides[other] = other == axis ? 1 : 0;
  }
  return counter;
}

Walk::Walk(Launch& launch, const Space& space) : strides_(space.strides.size()) {
  constexpr int kUsualRank = 4;
  const int used = space.shape.rank();
  const int rank = !launch.is_small() ? used : used <= kUsualRank ? kUsualRank : kMaxRank;
  launch.specialize('w', rank, strides_.size());
  for (int axis = used - 1; axis >= used - rank; --axis) {
    if (axis > used - rank) sizes_.push_back(launch.index(axis < 0 ? 1 : space.shape[axis]));
    for (std::size_t i = 0; i < strides_.size(); ++i) {
      strides_[i].push_back(launch.index(axis < 0 ? 0 : space.strides[i][axis]));
    }
  }
}

std::vector<Value> Walk::offsets(Value place) const {
  std::vector<Value> index;
  for (const Value size : sizes_) {
    const auto [outer, inner] = divide(place, size);
    index.push_back(inner);
    place = outer;
  }
  index.push_back(place);
  std::vector<Value> offsets;
  for (const std::vector<Value>& steps : strides_) {
    Value offset = index[0] * steps[0];
    for (std::size_t axis = 1; axis < index.size(); ++axis) {
      offset = offset + (index[axis] * steps[axis]);
    }
    offsets.push_back(offset);
  }
  return offsets;
}

}  // namespace taper::codegen
