#include "tensor/ops/reduction.hpp"

#include "base/fail.hpp"
#include "taper/ops/elementwise.hpp"
#include "taper/ops/joining.hpp"
#include "tensor/access.hpp"
#include "tensor/autodiff/tape.hpp"
#include "tensor/checks.hpp"
#include "tensor/ops/index_primitives.hpp"

namespace taper {
namespace {

using backend::ReduceOp;

/// In the dtype in which it is summed.
Tensor for_totals(const Tensor& input) {
  if (is_floating_point(input.dtype())) return input;
  return input.to(input.device().supports(DType::i64) ? DType::i64 : DType::i32);
}

Tensor extreme(std::string_view name, ReduceOp op, const Tensor& input, const Axes& axes,
               bool keepdim) {
  const ReducedShape shape(name, input, axes, keepdim);
  Tensor result = reduce(name, op, input, shape);
  autodiff::record_unary(
      result, name, input,
      [x = input.detach(), y = result, kept = shape.kept, axes](const Tensor& g) {
        const Tensor won = (x == y.reshape(kept)) | isnan(x);
        const Tensor wide = widened(g).reshape(kept);
        const Tensor winners = won.to(wide.dtype()).sum(axes, true);
        return where(won, (wide / winners).to(g.dtype()), 0);
      });
  return result;
}

Tensor position_of(std::string_view name, ReduceOp op, const Tensor& input, std::optional<int> axis,
                   bool keepdim) {
  ReducedShape shape(name, input, axis ? Axes(*axis) : Axes(), keepdim);
  require_countable(name, shape.count);
  Tensor values = input.dtype() == DType::boolean ? input.to(DType::i32) : input.detach();
  if (!axis) {
    values = values.flatten();
    shape.kept = {1};
  }
  return reduce(name, op, values, shape);
}

ValuesAndIndices winner(std::string_view name, ReduceOp op, const Tensor& input, int axis,
                        bool keepdim) {
  const ReducedShape shape(name, input, axis, keepdim);
  const Tensor index = position_of(name, op, input, axis, true);
  const Tensor value =
      take_along(at_least_1d(input), checked_axis_or_scalar(name, axis, input), at_least_1d(index));
  return {value.reshape(shape.result), index.reshape(shape.result)};
}

Tensor truth(std::string_view name, ReduceOp op, const Tensor& input, const Axes& axes,
             bool keepdim) {
  const ReducedShape shape(name, input, axes, keepdim);
  if (shape.count > 0) return reduce(name, op, input.to(DType::boolean), shape);
  return full(shape.result, op == ReduceOp::min, {DType::boolean, input.device()});
}

Tensor scan(std::string_view name, ReduceOp op, const Tensor& input, int axis) {
  const Tensor values = at_least_1d(for_totals(input.detach()));
  const Tensor totals =
      TensorAccess::allocate(name, values.shape(), values.dtype(), values.device());
  if (totals.numel() > 0) backend_of(totals).scan(op, view_of(values), axis, view_of(totals));
  return totals.reshape(input.shape());
}

// The usual gradient of a product divides by each factor, and so fails at a zero. These two are
// made of multiplications alone, in a logarithmic number of steps.

Tensor product_by_halves(Tensor factors, const Shape& kept) {
  for (int axis = 0; axis < kept.rank(); ++axis) {
    while (factors.size(axis) > kept[axis]) {
      const std::int64_t half = factors.size(axis) / 2;
      const Tensor pairs = factors.narrow(axis, 0, half) * factors.narrow(axis, half, half);
      factors = cat({pairs, factors.slice(axis, 2 * half, {})}, axis);
    }
  }
  return factors;
}

Tensor running_product_by_doubling(Tensor factors, int axis) {
  for (std::int64_t reach = 1; factors.rank() > 0 && reach < factors.size(axis); reach *= 2) {
    const Tensor later = factors.slice(axis, reach, {}) * factors.slice(axis, 0, -reach);
    factors = cat({factors.slice(axis, 0, reach), later}, axis);
  }
  return factors;
}

}  // namespace

ReducedShape::ReducedShape(std::string_view op, const Tensor& input, const Axes& axes,
                           bool keepdim) {
  require_defined(op, input);
  const unsigned chosen = axes.rank() == 0 ? ~0U : checked_axes(op, axes, input.shape());
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool is_reduced = (chosen >> axis & 1U) != 0;
    if (is_reduced) count *= input.shape()[axis];
    kept.push_back(is_reduced ? 1 : input.shape()[axis]);
    if (keepdim || !is_reduced) result.push_back(kept[axis]);
  }
}

Tensor reduce(std::string_view name, ReduceOp op, const Tensor& input, const ReducedShape& shape) {
  if (shape.count == 0 && op != ReduceOp::sum && op != ReduceOp::prod) {
    fail(name, ": cannot reduce an axis of size 0, in shape ", input.shape());
  }
  const bool gives_positions = op == ReduceOp::argmax || op == ReduceOp::argmin;
  Tensor result = TensorAccess::allocate(
      name, shape.result, gives_positions ? DType::i32 : input.dtype(), input.device());
  if (input.numel() == 0) {
    fill(result, op == ReduceOp::prod ? 1 : 0);
  } else {
    backend_of(input).reduce(op, view_of(input), view_of(result.reshape(shape.kept)));
  }
  return result;
}

Tensor Tensor::sum(const Axes& axes, bool keepdim) const {
  const ReducedShape reduced("sum", *this, axes, keepdim);
  Tensor total = reduce("sum", ReduceOp::sum, for_totals(*this), reduced);
  autodiff::record_unary(total, "sum", *this,
                         [kept = reduced.kept, whole = shape()](const Tensor& g) {
                           return g.reshape(kept).expand(whole);
                         });
  return total;
}

Tensor Tensor::prod(const Axes& axes, bool keepdim) const {
  const ReducedShape reduced("prod", *this, axes, keepdim);
  if (!autodiff::is_recording(*this))
    return reduce("prod", ReduceOp::prod, for_totals(*this), reduced);
  if (reduced.count == 0) return sum(axes, keepdim) + 1;
  return product_by_halves(widened(*this), reduced.kept).reshape(reduced.result).to(dtype_);
}

Tensor Tensor::all(const Axes& axes, bool keepdim) const {
  return truth("all", ReduceOp::min, *this, axes, keepdim);
}

Tensor Tensor::any(const Axes& axes, bool keepdim) const {
  return truth("any", ReduceOp::max, *this, axes, keepdim);
}

Tensor Tensor::amax(const Axes& axes, bool keepdim) const {
  return extreme("amax", ReduceOp::max, *this, axes, keepdim);
}

Tensor Tensor::amin(const Axes& axes, bool keepdim) const {
  return extreme("amin", ReduceOp::min, *this, axes, keepdim);
}

ValuesAndIndices Tensor::max(int axis, bool keepdim) const {
  return winner("max", ReduceOp::argmax, *this, axis, keepdim);
}

ValuesAndIndices Tensor::min(int axis, bool keepdim) const {
  return winner("min", ReduceOp::argmin, *this, axis, keepdim);
}

Tensor Tensor::argmax(std::optional<int> axis, bool keepdim) const {
  return position_of("argmax", ReduceOp::argmax, *this, axis, keepdim);
}

Tensor Tensor::argmin(std::optional<int> axis, bool keepdim) const {
  return position_of("argmin", ReduceOp::argmin, *this, axis, keepdim);
}

Tensor Tensor::cumsum(int axis) const {
  axis = checked_axis_or_scalar("cumsum", axis, *this);
  Tensor totals = scan("cumsum", ReduceOp::sum, *this, axis);
  autodiff::record_unary(totals, "cumsum", *this,
                         [axis](const Tensor& g) { return g.flip(axis).cumsum(axis).flip(axis); });
  return totals;
}

Tensor Tensor::cumprod(int axis) const {
  axis = checked_axis_or_scalar("cumprod", axis, *this);
  if (!autodiff::is_recording(*this)) return scan("cumprod", ReduceOp::prod, *this, axis);
  return running_product_by_doubling(widened(reshape(shape())), axis).to(dtype_);
}

}  // namespace taper
