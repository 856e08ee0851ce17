#include <limits>
#include <utility>

#include "base/fail.hpp"
#include "taper/ops/creation.hpp"
#include "taper/ops/elementwise.hpp"
#include "tensor/access.hpp"
#include "tensor/checks.hpp"
#include "tensor/map.hpp"

namespace taper {
namespace {

using backend::MapOp;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Tensor constant_mask(const Tensor& like, bool value) {
  return full(like.shape(), value, {DType::boolean, like.device()});
}

}  // namespace

Tensor operator==(const Operand& left, const Operand& right) {
  return map(MapOp::eq, {left, right});
}
Tensor operator!=(const Operand& left, const Operand& right) {
  return map(MapOp::ne, {left, right});
}
Tensor operator<(const Operand& left, const Operand& right) {
  return map(MapOp::lt, {left, right});
}
Tensor operator<=(const Operand& left, const Operand& right) {
  return map(MapOp::le, {left, right});
}
Tensor operator>(const Operand& left, const Operand& right) {
  return map("gt", MapOp::lt, {right, left});
}
Tensor operator>=(const Operand& left, const Operand& right) {
  return map("ge", MapOp::le, {right, left});
}

Tensor isnan(const Tensor& input) { return map("isnan", MapOp::ne, {input, input}); }

Tensor isinf(const Tensor& input) {
  require_defined("isinf", input);
  if (!is_floating_point(input.dtype())) return constant_mask(input, false);
  return abs(input.detach()) == kInfinity;
}

Tensor isfinite(const Tensor& input) {
  require_defined("isfinite", input);
  if (!is_floating_point(input.dtype())) return constant_mask(input, true);
  return abs(input.detach()) < kInfinity;
}

Tensor isclose(const Tensor& input, const Tensor& other, const CloseOptions& options) {
  if (!(options.rtol >= 0 && options.atol >= 0)) {
    fail("isclose: tolerances cannot be negative: rtol ", options.rtol, ", atol ", options.atol);
  }
  Tensor close = map("isclose", MapOp::eq, {input, other});
  const DType widest = input.device().supports(DType::f64) ? DType::f64 : DType::f32;
  const auto as_real = [&](const Tensor& values) {
    return is_floating_point(values.dtype()) ? widened(values.detach()) : values.to(widest);
  };
  const Tensor reference = as_real(other);
  const Tensor distance = abs(as_real(input) - reference);
  close = std::move(close) |
          (isfinite(distance) & (distance <= abs(reference) * options.rtol + options.atol));
  return options.equal_nan ? std::move(close) | (isnan(input) & isnan(other)) : close;
}

bool allclose(const Tensor& input, const Tensor& other, const CloseOptions& options) {
  return as_op("allclose", [&] { return isclose(input, other, options).all().item<bool>(); });
}

bool equal(const Tensor& input, const Tensor& other) {
  require_alike("equal", input, other);
  return input.shape() == other.shape() && (input == other).all().item<bool>();
}

Tensor operator~(Tensor mask) { return map(MapOp::logical_not, {std::move(mask)}); }

Tensor operator&(const Operand& left, const Operand& right) {
  return map(MapOp::logical_and, {left, right});
}

Tensor operator|(const Operand& left, const Operand& right) {
  return map(MapOp::logical_or, {left, right});
}

Tensor operator^(const Operand& left, const Operand& right) {
  for (const Tensor* tensor : {TensorAccess::tensor(left), TensorAccess::tensor(right)}) {
    if (tensor != nullptr && tensor->defined()) {
      graph::map_dtype("logical_xor", MapOp::logical_or, tensor->dtype());
    }
  }
  return map("logical_xor", MapOp::ne, {left, right});
}

Tensor where(const Tensor& condition, const Operand& if_true, const Operand& if_false) {
  return map(MapOp::where, {condition, if_true, if_false});
}

Tensor masked_fill(Tensor input, const Tensor& mask, Scalar value) {
  require_same_device("masked_fill", input, mask);
  require_broadcasts_to("masked_fill", mask.shape(), input.shape());
  return map("masked_fill", MapOp::where, {mask, value, std::move(input)});
}

}  // namespace taper
