#include "taper/ops/sorting.hpp"

#include "base/fail.hpp"
#include "tensor/access.hpp"
#include "tensor/checks.hpp"
#include "tensor/dispatch.hpp"
#include "tensor/ops/index_primitives.hpp"

namespace taper {
namespace {

/// The order of a checked axis, with rank 0 as rank 1.
Tensor order_of(std::string_view op, const Tensor& input, int axis, bool descending) {
  const Tensor values = at_least_1d(input.detach());
  require_countable(op, values.size(axis));
  Tensor order = TensorAccess::allocate(op, values.shape(), DType::i32, values.device());
  if (order.numel() > 0) {
    const Dispatch dispatch(order);
    dispatch->argsort(dispatch.view(values), axis, descending, dispatch.view(order));
  }
  return order;
}

ValuesAndIndices in_order(const Tensor& input, int axis, const Tensor& order) {
  const Tensor values = take_along(at_least_1d(input), axis, order);
  if (input.rank() == 0) return {values.squeeze(), order.squeeze()};
  return {values, order};
}

}  // namespace

ValuesAndIndices sort(const Tensor& input, int axis, bool descending) {
  axis = checked_axis_or_scalar("sort", axis, input);
  return in_order(input, axis, order_of("sort", input, axis, descending));
}

Tensor argsort(const Tensor& input, int axis, bool descending) {
  axis = checked_axis_or_scalar("argsort", axis, input);
  return order_of("argsort", input, axis, descending).reshape(input.shape());
}

ValuesAndIndices topk(const Tensor& input, std::int64_t k, int axis, bool largest) {
  axis = checked_axis_or_scalar("topk", axis, input);
  if (k < 0 || k > at_least_1d(input).size(axis)) {
    fail("topk: cannot take ", k, " entries from axis ", axis, " of ", input.shape());
  }
  return in_order(input, axis, order_of("topk", input, axis, largest).narrow(axis, 0, k).clone());
}

}  // namespace taper
