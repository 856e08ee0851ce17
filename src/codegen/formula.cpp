#include "codegen/formula.hpp"

#include <numbers>

#include "base/fail.hpp"
#include "codegen/elements.hpp"
#include "codegen/math.hpp"

namespace taper::codegen {
namespace {

using backend::MapOp;

Value hidden(Value x) { return is_real(x.type) ? as_computed(x) : x; }

Value sigmoid(Value x) {
  const Value e = exp(-abs(x));
  const Value lesser = e / (e + 1);
  return select(x < 0, lesser, 1 - lesser);
}

Value normal_cdf(Value x) { return erfc(x * (-1 / std::numbers::sqrt2)) * 0.5; }

Value normal_density(Value x) {
  return exp(x * x * -0.5) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
}

/// x times a weight that dies away faster than x grows, so that the limit at infinity is 0.
Value weighted(Value x, Value weight) {
  return select(magnitude_of(weight) == 0, with_sign_of(weight, x), x * weight);
}

/// False where either is NaN.
Value if_ordered(Value holds, Value x, Value y) {
  return is_real(x.type) ? holds & !(is_nan(x) | is_nan(y)) : holds;
}

Value is_negative(Value x) { return if_ordered(x < 0, x, x); }
Value is_positive(Value x) { return if_ordered(x > 0, x, x); }

Value is_less(Value x, Value y) {
  return x.type == Type::boolean ? y & !x : if_ordered(x < y, x, y);
}

Value quotient(Value x, Value y) {
  if (is_real(x.type)) return x / y;
  return select(y == -1, -x, x / select(y == -1, 1, y));
}

Value real_function(MapOp op, Value x, Value y) {
  switch (op) {
    case MapOp::reciprocal:
      return 1 / x;
    case MapOp::sqrt:
      return sqrt(x);
    case MapOp::rsqrt:
      return 1 / sqrt(x);
    case MapOp::exp:
      return exp(x);
    case MapOp::expm1:
      return expm1(x);
    case MapOp::log:
      return log(x);
    case MapOp::log1p:
      return log1p(x);
    case MapOp::sin:
      return sin(x);
    case MapOp::cos:
      return cos(x);
    case MapOp::tanh:
      return tanh(x);
    case MapOp::sigmoid:
      return sigmoid(x);
    case MapOp::erf:
      return erf(x);
    case MapOp::floor:
      return floor(x);
    case MapOp::ceil:
      return ceil(x);
    case MapOp::round:
      return round(x);
    case MapOp::silu:
      return weighted(x, sigmoid(x));
    case MapOp::gelu:
      return weighted(x, normal_cdf(x));
    case MapOp::gelu_slope:
      return normal_cdf(x) + weighted(x, normal_density(x));
    case MapOp::pow:
      return pow(x, y);
    case MapOp::leaky_relu:
      return select(is_positive(x), x, x * y);
    case MapOp::elu:
      return select(is_positive(x), x, y * expm1(x));
    default:
      fail("map: unknown elementwise op ", static_cast<int>(op));
  }
}

Value apply(MapOp op, Value x, Value y, Value z) {
  switch (op) {
    case MapOp::neg:
      return -x;
    case MapOp::abs:
      return abs(x);
    case MapOp::sign:
      return select(is_negative(x), -1, convert(x.type, is_positive(x)));
    case MapOp::relu:
      return select(is_negative(x), 0, x);
    case MapOp::logical_not:
      return !x;
    case MapOp::add:
      return x + y;
    case MapOp::sub:
      return x - y;
    case MapOp::mul:
      return x * y;
    case MapOp::div:
      return quotient(x, y);
    case MapOp::minimum:
    case MapOp::maximum:
      return select(displaces(op == MapOp::maximum, y, x), y, x);
    case MapOp::eq:
      return if_ordered(x == y, x, y);
    case MapOp::ne:
      return !if_ordered(x == y, x, y);
    case MapOp::lt:
      return is_less(x, y);
    case MapOp::le:
      return if_ordered(!is_less(y, x), x, y);
    case MapOp::logical_and:
      return x & y;
    case MapOp::logical_or:
      return x | y;
    case MapOp::where:
      return select(x, y, z);
    default:
      return real_function(op, x, y);
  }
}

}  // namespace

Formula::Formula(Launch& launch, backend::Expr expr) : expr_(expr), constants_(expr.size()) {
  launch.specialize('f', expr.size(), expr.size() >> 8U);
  for (std::size_t i = 0; i < expr.size(); ++i) {
    const backend::Instruction& step = expr[i];
    launch.specialize(step.op, step.dtype);
    for (const int operand : step.operands) launch.specialize(operand, operand >> 8);
    if (step.op == MapOp::constant) constants_[i] = launch.scalar(step.value, step.dtype);
  }
}

Value Formula::operator()(std::span<const Value> inputs) const {
  std::vector<Value> values(expr_.size());
  for (std::size_t i = 0; i < expr_.size(); ++i) {
    const backend::Instruction& step = expr_[i];
    const auto [first, second, third] = step.operands;
    if (step.op == MapOp::input) {
      values[i] = inputs[first];
    } else if (step.op == MapOp::constant) {
      values[i] = convert(compute_type(step.dtype), constants_[i]);
    } else if (step.op == MapOp::cast) {
      values[i] = cast(step.dtype, values[first]);
    } else {
      // Steps run together must give what they give apart, but a shader compiler would turn x - x
      // into 0, NaN or not, and regroup sums.
      const bool repeats = first == second && (step.op == MapOp::sub || step.op == MapOp::div);
      const Value y = repeats ? hidden(values[second]) : values[second];
      values[i] = rounded(step.dtype, apply(step.op, values[first], y, values[third]));
      if (i + 1 < expr_.size()) values[i] = hidden(values[i]);
    }
  }
  return values.back();
}

}  // namespace taper::codegen
