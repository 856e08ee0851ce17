// Views that rearrange axes. Those that pick entries are in slicing.cpp.

#include <utility>

#include "base/fail.hpp"
#include "base/shape_math.hpp"
#include "tensor/autodiff/tape.hpp"
#include "tensor/checks.hpp"

namespace taper {
namespace {

using autodiff::record_unary;

/// Whether every size is positive, and they make `count` elements: the usual case, in one pass.
bool plainly_holds(const Shape& shape, std::int64_t count) {
  std::int64_t product = 1;
  for (const std::int64_t size : shape) {
    if (size <= 0 || __builtin_mul_overflow(product, size, &product)) return false;
  }
  return product == count;
}

/// Fills in a size of -1 in this copy of `asked`, and checks that the count of elements stays.
void resolve_shape(Shape& shape, const Shape& asked, const Shape& source) {
  int unknown = -1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] >= 0) continue;
    if (shape[axis] < -1 || unknown >= 0) {
      fail("reshape: only one size may be negative, and it must be -1: ", asked);
    }
    unknown = axis;
    shape[axis] = 1;
  }
  const std::int64_t known = checked_numel("reshape", shape);
  const std::int64_t count = source.numel();
  if (unknown >= 0 && known == 0) fail("reshape: the -1 in ", asked, " could be any size");
  if (unknown >= 0) shape[unknown] = count / known;
  if (shape.numel() != count) {
    fail("reshape: the ", count, " elements of ", source, " do not make shape ", asked);
  }
}

/// Finds strides under which `target.shape` walks the same elements as `source`, if any do. Axes of
/// the source that step evenly into each other form a run, and no new axis may span two runs.
bool find_strides(const Layout& source, Layout& target) {
  int from = source.shape.rank();
  std::int64_t left_in_run = 1;
  std::int64_t stride = 1;
  for (int axis = target.shape.rank() - 1; axis >= 0; --axis) {
    const std::int64_t size = target.shape[axis];
    if (left_in_run == 1 && size != 1) {
      while (from > 0 && (left_in_run == 1 || source.shape[from - 1] == 1 ||
                          source.strides[from - 1] == stride * left_in_run)) {
        --from;
        if (left_in_run == 1) stride = source.strides[from];
        left_in_run *= source.shape[from];
      }
    }
    if (left_in_run % size != 0) return false;
    target.strides[axis] = stride;
    stride *= size;
    left_in_run /= size;
  }
  return true;
}

void record_reshape(Tensor& view, std::string_view op, const Tensor& source) {
  if (!source.requires_grad()) return;
  record_unary(view, op, source,
               [shape = source.shape()](const Tensor& g) { return g.reshape(shape); });
}

}  // namespace

Tensor Tensor::reshape(const Shape& shape) const {
  require_defined("reshape", *this);
  Tensor view = detach();
  Layout& layout = view.layout_;
  layout.shape = shape;
  layout.strides = shape;
  if (!plainly_holds(shape, numel())) resolve_shape(layout.shape, shape, layout_.shape);
  if (is_contiguous()) {
    std::int64_t stride = 1;
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      layout.strides[axis] = stride;
      stride *= layout.shape[axis];
    }
  } else if (!find_strides(layout_, layout)) {
    const Shape resolved = layout.shape;
    view = detach().clone().reshape(resolved);
  }
  record_reshape(view, "reshape", *this);
  return view;
}

Tensor Tensor::flatten(int first, int last) const {
  const int begin = checked_axis_or_scalar("flatten", first, *this);
  const int end = checked_axis_or_scalar("flatten", last, *this);
  if (begin > end) fail("flatten: axis ", first, " comes after axis ", last, " of ", shape());
  Shape merged = rank() == 0 ? Shape{1} : shape();
  for (int axis = end; axis > begin; --axis) {
    merged[begin] *= merged[axis];
    merged.erase(axis);
  }
  return reshape(merged);
}

Tensor Tensor::squeeze(const Axes& axes) const {
  require_defined("squeeze", *this);
  const unsigned chosen = axes.rank() == 0 ? ~0U : checked_axes("squeeze", axes, shape());
  Tensor view = detach();
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if ((chosen >> axis & 1U) == 0 || shape()[axis] != 1) continue;
    view.layout_.shape.erase(axis);
    view.layout_.strides.erase(axis);
  }
  record_reshape(view, "squeeze", *this);
  return view;
}

Tensor Tensor::unsqueeze(const Axes& axes) const {
  require_defined("unsqueeze", *this);
  const int new_rank = rank() + axes.rank();
  if (new_rank > kMaxRank) fail("unsqueeze: a tensor has at most ", kMaxRank, " axes");
  Shape grown = shape();
  for (const std::int64_t axis : axes) {
    if (axis < -new_rank || axis >= new_rank) fail_axis("unsqueeze", axis, shape());
    grown.push_back(1);
  }
  const unsigned chosen = checked_axes("unsqueeze", axes, grown);
  Tensor view = detach();
  for (int axis = 0; axis < new_rank; ++axis) {
    if ((chosen >> axis & 1U) == 0) continue;
    view.layout_.shape.insert(axis, 1);
    view.layout_.strides.insert(axis, 1);
  }
  record_reshape(view, "unsqueeze", *this);
  return view;
}

Tensor Tensor::transpose(int first, int second) const {
  first = checked_axis_or_scalar("transpose", first, *this);
  second = checked_axis_or_scalar("transpose", second, *this);
  Tensor view = detach();
  std::swap(view.layout_.shape[first], view.layout_.shape[second]);
  std::swap(view.layout_.strides[first], view.layout_.strides[second]);
  record_unary(view, "transpose", *this,
               [=](const Tensor& g) { return g.transpose(first, second); });
  return view;
}

Tensor Tensor::permute(const Axes& order) const {
  require_defined("permute", *this);
  if (order.rank() != rank()) fail("permute: ", order, " does not list the axes of ", shape());
  checked_axes("permute", order, shape());
  Tensor view = detach();
  Axes inverse = order;
  for (int axis = 0; axis < rank(); ++axis) {
    const int from = checked_axis("permute", order[axis], shape());
    view.layout_.shape[axis] = shape()[from];
    view.layout_.strides[axis] = strides()[from];
    inverse[from] = axis;
  }
  record_unary(view, "permute", *this, [inverse](const Tensor& g) { return g.permute(inverse); });
  return view;
}

Tensor Tensor::expand(const Shape& shape) const {
  require_defined("expand", *this);
  const int added = shape.rank() - rank();
  Shape target = shape;
  for (int axis = 0; axis < rank() && added >= 0; ++axis) {
    if (target[axis + added] == -1) target[axis + added] = layout_.shape[axis];
  }
  checked_numel("expand", target);
  require_broadcasts_to("expand", layout_.shape, target);
  Tensor view = detach();
  view.layout_ = broadcast_to(layout_, target);
  record_unary(view, "expand", *this, [](const Tensor& g) { return g; });
  return view;
}

Tensor Tensor::flip(const Axes& axes) const {
  require_defined("flip", *this);
  const unsigned chosen = checked_axes("flip", axes, shape());
  Tensor view = detach();
  for (int axis = 0; axis < rank(); ++axis) {
    if ((chosen >> axis & 1U) == 0 || shape()[axis] < 2) continue;
    view.layout_.offset += (shape()[axis] - 1) * strides()[axis];
    view.layout_.strides[axis] = -strides()[axis];
  }
  record_unary(view, "flip", *this, [axes](const Tensor& g) { return g.flip(axes); });
  return view;
}

}  // namespace taper
