#include "tensor/autodiff/map_rules.hpp"

#include <numbers>
#include <utility>

#include "base/fail.hpp"
#include "graph/shape_rules.hpp"
#include "taper/ops/activation.hpp"
#include "taper/ops/creation.hpp"
#include "taper/ops/elementwise.hpp"
#include "tensor/autodiff/tape.hpp"
#include "tensor/map.hpp"

namespace taper::autodiff {
namespace {

using backend::MapOp;

bool reads_output(MapOp op) {
  return op == MapOp::relu || op == MapOp::reciprocal || op == MapOp::sqrt || op == MapOp::rsqrt ||
         op == MapOp::exp || op == MapOp::tanh || op == MapOp::sigmoid;
}

bool is_piecewise_constant(MapOp op) {
  return op == MapOp::sign || op == MapOp::floor || op == MapOp::ceil || op == MapOp::round;
}

/// For y = op(x), given the gradient g of y.
Tensor unary_gradient(MapOp op, Tensor g, const Tensor& x, const Tensor& y) {
  using std::numbers::inv_sqrtpi;
  if (is_piecewise_constant(op)) return zeros_like(g);
  switch (op) {
    case MapOp::neg:
      return -std::move(g);
    case MapOp::abs:
      return std::move(g) * sign(x);
    case MapOp::relu:
      return where(y <= 0, 0, std::move(g));
    case MapOp::reciprocal:
      return -(y * y) * g;
    case MapOp::sqrt:
      return std::move(g) / (y * 2);
    case MapOp::rsqrt:
      return y * y * y * -0.5 * g;
    case MapOp::exp:
      return std::move(g) * y;
    case MapOp::expm1:
      return exp(x) * g;
    case MapOp::log:
      return std::move(g) / x;
    case MapOp::log1p:
      return std::move(g) / (x + 1);
    case MapOp::sin:
      return cos(x) * g;
    case MapOp::cos:
      return -sin(x) * g;
    case MapOp::tanh:
      return (1 - y * y) * g;
    case MapOp::sigmoid:
      return (1 - y) * y * g;
    case MapOp::erf:
      return exp(-(x * x)) * (2 * inv_sqrtpi) * g;
    case MapOp::silu:
      return (sigmoid(-x) * x + 1) * sigmoid(x) * g;
    case MapOp::gelu:
      return map(MapOp::gelu_slope, {x}) * g;
    case MapOp::gelu_slope:
      return exp(x * x * -0.5) * (2 - x * x) * (inv_sqrtpi / std::numbers::sqrt2) * g;
    default:
      fail("backward: ", graph::name(op), " has no gradient");
  }
}

/// For the larger of two operands, of which `other` is not the one being differentiated.
Tensor share_of_maximum(const Tensor& g, const Tensor& self, const Tensor& other) {
  return where(self < other, 0, where(self == other, g * 0.5, g));
}

/// The gradient of the first or the second operand of op(a, b).
Tensor binary_gradient(MapOp op, bool first, Tensor g, const Tensor& a, const Tensor& b) {
  switch (op) {
    case MapOp::add:
      return g;
    case MapOp::sub:
      return first ? g : -std::move(g);
    case MapOp::mul:
      return std::move(g) * (first ? b : a);
    case MapOp::div:
      return first ? std::move(g) / b : -(a / b / b) * g;
    case MapOp::maximum:
      return first ? share_of_maximum(g, a, b) : share_of_maximum(g, b, a);
    case MapOp::minimum:
      return first ? share_of_maximum(g, b, a) : share_of_maximum(g, a, b);
    case MapOp::pow:
      // At a = 0 the formulas read 0 * infinity where the slope is 0, so the base is replaced.
      if (first) return pow(where((a == 0) & (b == 0), 1, a), b - 1) * b * g;
      return log(where((a == 0) & (b >= 0), 1, a)) * pow(a, b) * g;
    case MapOp::leaky_relu:
      return first ? where(a > 0, g, g * b) : where(a > 0, 0, g * a);
    case MapOp::elu:
      return first ? where(a > 0, g, exp(where(a > 0, 0, a)) * b * g)
                   : expm1(where(a > 0, 0, a)) * g;
    default:
      fail("backward: ", graph::name(op), " has no gradient");
  }
}

void propagate(MapOp op, const std::vector<Tensor>& saved, Pass& pass) {
  const Tensor absent;
  const Tensor& a = saved.empty() ? absent : saved[0];
  const Tensor& b = saved.size() < 2 ? absent : saved[1];
  if (op == MapOp::where) {
    pass.give(1, [&] { return where(a, pass.gradient(), 0); });
    pass.give(2, [&] { return where(a, 0, pass.take_gradient()); });
  } else if (arity(op) == 1) {
    pass.give(0, [&] { return unary_gradient(op, pass.take_gradient(), a, pass.output()); });
  } else {
    pass.give(0, [&] {
      return binary_gradient(op, true, pass.wants(1) ? pass.gradient() : pass.take_gradient(), a,
                             b);
    });
    pass.give(1, [&] { return binary_gradient(op, false, pass.take_gradient(), a, b); });
  }
}

}  // namespace

unsigned operands_to_save(MapOp op, unsigned wanted) {
  constexpr unsigned kFirst = 1;
  constexpr unsigned kSecond = 2;
  if (reads_output(op) || is_piecewise_constant(op)) return 0;
  switch (op) {
    case MapOp::neg:
    case MapOp::add:
    case MapOp::sub:
      return 0;
    case MapOp::mul:
      return ((wanted & kFirst) != 0 ? kSecond : 0) | ((wanted & kSecond) != 0 ? kFirst : 0);
    case MapOp::div:
      return kSecond | ((wanted & kSecond) != 0 ? kFirst : 0);
    default:
      return arity(op) == 2 ? kFirst | kSecond : kFirst;
  }
}

void record_map(Tensor& result, std::string_view name, MapOp op, const std::vector<Tensor>& inputs,
                std::vector<Tensor> saved) {
  record(
      result, name, inputs,
      [op, saved = std::move(saved)](Pass& pass) { propagate(op, saved, pass); },
      reads_output(op) ? Keep::output : Keep::nothing);
}

}  // namespace taper::autodiff
