#include "backends/reference/evaluate.hpp"

#include <cmath>
#include <numbers>
#include <vector>

#include "backends/reference/number.hpp"
#include "base/fail.hpp"

namespace taper::reference {
namespace {

using backend::MapOp;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

// erfc keeps the negative tail, which 1 + erf would cancel away.
double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

double normal_density(double x) {
  return std::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

/// x times a weight that dies away faster than x grows, so that the limit at infinity is 0.
double weighted(double x, double weight) {
  return weight == 0 ? std::copysign(0.0, x) : x * weight;
}

double real_function(MapOp op, double x, double y) {
  switch (op) {
    case MapOp::reciprocal:
      return 1 / x;
    case MapOp::sqrt:
      return std::sqrt(x);
    case MapOp::rsqrt:
      return 1 / std::sqrt(x);
    case MapOp::exp:
      return std::exp(x);
    case MapOp::expm1:
      return std::expm1(x);
    case MapOp::log:
      return std::log(x);
    case MapOp::log1p:
      return std::log1p(x);
    case MapOp::sin:
      return std::sin(x);
    case MapOp::cos:
      return std::cos(x);
    case MapOp::tanh:
      return std::tanh(x);
    case MapOp::sigmoid:
      return sigmoid(x);
    case MapOp::erf:
      return std::erf(x);
    case MapOp::floor:
      return std::floor(x);
    case MapOp::ceil:
      return std::ceil(x);
    case MapOp::round:
      return std::nearbyint(x);
    case MapOp::silu:
      return weighted(x, sigmoid(x));
    case MapOp::gelu:
      return weighted(x, normal_cdf(x));
    case MapOp::gelu_slope:
      return normal_cdf(x) + weighted(x, normal_density(x));
    case MapOp::pow:
      return std::pow(x, y);
    case MapOp::leaky_relu:
      return x > 0 ? x : x * y;
    case MapOp::elu:
      return x > 0 ? x : y * std::expm1(x);
    default:
      fail("reference: unknown elementwise op ", static_cast<int>(op));
  }
}

Number truth(bool holds) { return {.integer = holds ? 1 : 0}; }

Number quotient(const Number& x, const Number& y, bool is_real) {
  if (is_real) return {.real = x.real / y.real};
  return y.integer == -1 ? -x : Number{.integer = x.integer / y.integer};
}

Number apply(MapOp op, bool is_real, const Number& x, const Number& y, const Number& z) {
  constexpr Number kZero;
  constexpr Number kOne{1, 1};
  switch (op) {
    case MapOp::neg:
      return -x;
    case MapOp::abs:
      return {std::abs(x.real), x.integer < 0 ? (-x).integer : x.integer};
    case MapOp::sign:
      return x < kZero ? -kOne : kZero < x ? kOne : kZero;
    case MapOp::relu:
      return x < kZero ? kZero : x;
    case MapOp::logical_not:
      return truth(x == kZero);
    case MapOp::add:
      return x + y;
    case MapOp::sub:
      return x + -y;
    case MapOp::mul:
      return x * y;
    case MapOp::div:
      return quotient(x, y, is_real);
    case MapOp::minimum:
      return y < x || y.is_nan() ? y : x;
    case MapOp::maximum:
      return x < y || y.is_nan() ? y : x;
    case MapOp::eq:
      return truth(x == y);
    case MapOp::ne:
      return truth(x != y);
    case MapOp::lt:
      return truth(x < y);
    case MapOp::le:
      return truth(x < y || x == y);
    case MapOp::logical_and:
      return truth(x != kZero && y != kZero);
    case MapOp::logical_or:
      return truth(x != kZero || y != kZero);
    case MapOp::where:
      return x != kZero ? y : z;
    default:
      return {.real = real_function(op, x.real, y.real)};
  }
}

/// `number`, which is real or not as `is_real` says, as the nearest value of `dtype`.
Number as_dtype(DType dtype, const Number& number, bool is_real) {
  return visit_dtype(dtype, [&]<class T>() { return widen(narrow<T>(number, is_real)); });
}

}  // namespace

void evaluate(backend::Expr expr, std::span<const backend::View> inputs,
              const backend::View& output) {
  std::vector<Number> values(expr.size());
  const auto step = [&](const backend::Instruction& instruction, const Shape& index) {
    const auto [first, second, third] = instruction.operands;
    const DType dtype = instruction.dtype;
    const bool is_real = is_floating_point(dtype);
    switch (instruction.op) {
      case MapOp::input:
        return load(inputs[first], offset_of(inputs[first], index));
      case MapOp::constant:
        return as_dtype(dtype, {instruction.value.real(), instruction.value.integer()}, is_real);
      case MapOp::cast:
        return as_dtype(dtype, values[first], is_floating_point(expr[first].dtype));
      default:
        return as_dtype(
            dtype, apply(instruction.op, is_real, values[first], values[second], values[third]),
            is_real);
    }
  };
  for_each_index(output.shape(), [&](const Shape& index) {
    for (std::size_t i = 0; i < expr.size(); ++i) values[i] = step(expr[i], index);
    store(output, offset_of(output, index), values.back());
  });
}

}  // namespace taper::reference
