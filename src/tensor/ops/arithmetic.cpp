#include <utility>

#include "base/fail.hpp"
#include "taper/autodiff.hpp"
#include "taper/ops/creation.hpp"
#include "taper/ops/elementwise.hpp"
#include "tensor/access.hpp"
#include "tensor/autodiff/tape.hpp"
#include "tensor/checks.hpp"
#include "tensor/map.hpp"

namespace taper {
namespace {

using backend::MapOp;

Tensor& update(MapOp op, Tensor& target, const Operand& other) {
  if (const Tensor* tensor = TensorAccess::tensor(other); tensor != nullptr && target.defined()) {
    require_broadcasts_to(graph::name(op), tensor->shape(), target.shape());
  }
  // map takes the target's storage only once nothing can fail.
  Tensor result = map(op, {std::move(target), other});
  return target = std::move(result);
}

Tensor rounded(MapOp op, Tensor input) {
  const bool is_whole =
      input.defined() && !is_floating_point(input.dtype()) && input.dtype() != DType::boolean;
  return is_whole ? input : map(op, {std::move(input)});
}

Tensor integer_power(const Tensor& base, const Operand& exponent) {
  graph::map_dtype("pow", MapOp::mul, base.dtype());
  if (TensorAccess::tensor(exponent) != nullptr) {
    fail("pow: a base of ", base.dtype(), " needs a number as its exponent");
  }
  std::int64_t power = checked_scalar("pow", TensorAccess::scalar(exponent), DType::i64).integer();
  if (power < 0) fail("pow: a base of ", base.dtype(), " cannot take the exponent ", power);
  Tensor result = ones_like(base);
  for (Tensor square = base; power > 0; power /= 2) {
    if (power % 2 == 1) result *= square;
    if (power > 1) square *= square;
  }
  return result;
}

}  // namespace

Tensor operator+(const Operand& left, const Operand& right) {
  return map(MapOp::add, {left, right});
}
Tensor operator-(const Operand& left, const Operand& right) {
  return map(MapOp::sub, {left, right});
}
Tensor operator*(const Operand& left, const Operand& right) {
  return map(MapOp::mul, {left, right});
}
Tensor operator/(const Operand& left, const Operand& right) {
  return map(MapOp::div, {left, right});
}
Tensor minimum(const Operand& left, const Operand& right) {
  return map(MapOp::minimum, {left, right});
}
Tensor maximum(const Operand& left, const Operand& right) {
  return map(MapOp::maximum, {left, right});
}

Tensor& Tensor::operator+=(const Operand& other) & { return update(MapOp::add, *this, other); }
Tensor& Tensor::operator-=(const Operand& other) & { return update(MapOp::sub, *this, other); }
Tensor& Tensor::operator*=(const Operand& other) & { return update(MapOp::mul, *this, other); }
Tensor& Tensor::operator/=(const Operand& other) & { return update(MapOp::div, *this, other); }

Tensor operator-(Tensor input) { return map(MapOp::neg, {std::move(input)}); }
Tensor abs(Tensor input) { return map(MapOp::abs, {std::move(input)}); }
Tensor sign(Tensor input) { return map(MapOp::sign, {std::move(input)}); }
Tensor floor(Tensor input) { return rounded(MapOp::floor, std::move(input)); }
Tensor ceil(Tensor input) { return rounded(MapOp::ceil, std::move(input)); }
Tensor round(Tensor input) { return rounded(MapOp::round, std::move(input)); }
Tensor reciprocal(Tensor input) { return map(MapOp::reciprocal, {std::move(input)}); }
Tensor sqrt(Tensor input) { return map(MapOp::sqrt, {std::move(input)}); }
Tensor rsqrt(Tensor input) { return map(MapOp::rsqrt, {std::move(input)}); }
Tensor exp(Tensor input) { return map(MapOp::exp, {std::move(input)}); }
Tensor expm1(Tensor input) { return map(MapOp::expm1, {std::move(input)}); }
Tensor log(Tensor input) { return map(MapOp::log, {std::move(input)}); }
Tensor log1p(Tensor input) { return map(MapOp::log1p, {std::move(input)}); }
Tensor sin(Tensor input) { return map(MapOp::sin, {std::move(input)}); }
Tensor cos(Tensor input) { return map(MapOp::cos, {std::move(input)}); }
Tensor tanh(Tensor input) { return map(MapOp::tanh, {std::move(input)}); }
Tensor erf(Tensor input) { return map(MapOp::erf, {std::move(input)}); }

Tensor pow(const Operand& base, const Operand& exponent) {
  const Tensor* tensor = TensorAccess::tensor(base);
  if (tensor != nullptr && tensor->defined()) {
    if (!is_floating_point(tensor->dtype())) return integer_power(*tensor, exponent);
    if (TensorAccess::tensor(exponent) == nullptr && TensorAccess::scalar(exponent).real() == 2) {
      return base * base;
    }
  }
  return map(MapOp::pow, {base, exponent});
}

Tensor clamp(const Tensor& input, std::optional<Scalar> min, std::optional<Scalar> max) {
  if (!min && !max) fail("clamp: expected at least one bound");
  Tensor result = input.detach();
  if (min) result = map("clamp", MapOp::maximum, {std::move(result), *min});
  if (max) result = map("clamp", MapOp::minimum, {std::move(result), *max});
  // Unlike a tie in maximum, a value on a bound gets none of the gradient, as in LibTorch.
  autodiff::record_unary(result, "clamp", input, [x = input.detach(), min, max](const Tensor& g) {
    return where(!min ? x < *max : !max ? x > *min : (x > *min) & (x < *max), g, 0);
  });
  return result;
}

}  // namespace taper
