#include "tensor/checks.hpp"

#include <cmath>
#include <limits>

#include "base/element.hpp"
#include "base/fail.hpp"
#include "base/shape_math.hpp"
#include "graph/shape_rules.hpp"
#include "tensor/access.hpp"

namespace taper {

void fail_undefined(std::string_view op) {
  fail(op, ": a tensor is undefined: it was never given a value, or was moved from");
}

void require_floating(std::string_view op, const Tensor& tensor) {
  require_defined(op, tensor);
  if (!is_floating_point(tensor.dtype())) {
    fail(op, ": expected a floating point tensor, got ", tensor.dtype());
  }
}

void require_same_device(std::string_view op, const Tensor& first, const Tensor& second) {
  require_defined(op, first);
  require_defined(op, second);
  if (TensorAccess::storage(first)->device != TensorAccess::storage(second)->device) {
    fail(op, ": devices differ: ", first.device(), " and ", second.device(),
         "; move one with to()");
  }
}

void require_alike(std::string_view op, const Tensor& first, const Tensor& second) {
  require_same_device(op, first, second);
  graph::require_same_dtype(op, first.dtype(), second.dtype());
}

void require_parameter(std::string_view op, std::string_view role, const Tensor& operand,
                       const Tensor& input, const Shape& shape) {
  if (!operand.defined()) return;
  require_alike(op, input, operand);
  if (operand.shape() != shape) {
    fail(op, ": expected ", role, " of shape ", shape, ", got ", operand.shape());
  }
}

void require_broadcasts_to(std::string_view op, const Shape& shape, const Shape& target) {
  if (broadcast_shapes(op, shape, target) != target) {
    fail(op, ": shape ", shape, " does not broadcast to ", target);
  }
}

void require_index_dtype(std::string_view op, const Tensor& index) {
  require_defined(op, index);
  if (index.dtype() != DType::i32 && index.dtype() != DType::i64) {
    fail(op, ": expected indices of i32 or i64, got ", index.dtype());
  }
}

void require_indices_below(std::string_view op, const Tensor& index, std::int64_t size) {
  require_index_dtype(op, index);
  if (index.numel() == 0) return;
  for (const Tensor& extreme : {index.min(), index.max()}) {
    const auto value = extreme.item<std::int64_t>();
    if (value < 0 || value >= size) fail(op, ": index ", value, " is out of range for size ", size);
  }
}

void require_countable(std::string_view op, std::int64_t size) {
  if (size > std::numeric_limits<std::int32_t>::max()) {
    fail(op, ": an axis of ", size, " is too long for i32 indices");
  }
}

Scalar checked_scalar(std::string_view op, const Scalar& value, DType dtype) {
  if (is_floating_point(dtype)) return value;
  const double real = value.real();
  if (value.is_integer() || (real == std::trunc(real) && real >= -0x1p63 && real < 0x1p63)) {
    const auto integer = convert<std::int64_t>(value);
    const bool fits = visit_dtype(
        dtype, [&]<class T>() { return convert<std::int64_t>(convert<T>(integer)) == integer; });
    if (fits) return integer;
  }
  fail(op, ": ", value, " is not a value of ", dtype);
}

Tensor checked_operand(std::string_view op, const Operand& operand, const Tensor& other) {
  require_defined(op, other);
  if (const Tensor* tensor = TensorAccess::tensor(operand)) {
    require_alike(op, other, *tensor);
    return *tensor;
  }
  return full({}, checked_scalar(op, TensorAccess::scalar(operand), other.dtype()),
              options_of(other));
}

int checked_axis_or_scalar(std::string_view op, std::int64_t axis, const Tensor& tensor) {
  require_defined(op, tensor);
  if (tensor.rank() == 0 && (axis == 0 || axis == -1)) return 0;
  return checked_axis(op, axis, tensor.shape());
}

unsigned checked_axes(std::string_view op, const Axes& axes, const Shape& shape) {
  unsigned chosen = 0;
  for (const std::int64_t axis : axes) {
    const bool names_scalar = shape.rank() == 0 && (axis == 0 || axis == -1);
    const unsigned bit = 1U << (names_scalar ? 0 : checked_axis(op, axis, shape));
    if ((chosen & bit) != 0) fail(op, ": axes ", axes, " name one axis twice");
    chosen |= bit;
  }
  return chosen;
}

void rethrow_as(std::string_view op, const Error& error) {
  std::string_view cause = error.what();
  const std::size_t colon = cause.find(": ");
  if (colon < cause.find(' ')) cause.remove_prefix(colon + 2);
  fail(op, ": ", cause);
}

Tensor widened(const Tensor& tensor) {
  return is_half(tensor.dtype()) ? tensor.to(DType::f32) : tensor;
}

}  // namespace taper
