#include <array>
#include <utility>

#include "base/fail.hpp"
#include "base/shape_math.hpp"
#include "graph/shape_rules.hpp"

namespace taper::graph {
namespace {

using backend::MapOp;

enum class Domain { any, number, floating, boolean };

Domain domain(MapOp op) {
  const auto within = [op](MapOp first, MapOp last) { return op >= first && op <= last; };
  if (op == MapOp::logical_not || within(MapOp::logical_and, MapOp::logical_or)) {
    return Domain::boolean;
  }
  if (within(MapOp::reciprocal, MapOp::gelu_slope) || within(MapOp::pow, MapOp::elu)) {
    return Domain::floating;
  }
  return within(MapOp::neg, MapOp::maximum) ? Domain::number : Domain::any;
}

}  // namespace

std::string_view name(MapOp op) {
  // In the enum's order.
  static constexpr std::array kNames = {
      "input",       "constant",   "cast",    "neg",     "abs",         "sign",       "relu",
      "logical_not", "reciprocal", "sqrt",    "rsqrt",   "exp",         "expm1",      "log",
      "log1p",       "sin",        "cos",     "tanh",    "sigmoid",     "erf",        "floor",
      "ceil",        "round",      "silu",    "gelu",    "gelu_slope",  "add",        "sub",
      "mul",         "div",        "minimum", "maximum", "pow",         "leaky_relu", "elu",
      "eq",          "ne",         "lt",      "le",      "logical_and", "logical_or", "where"};
  static_assert(kNames.size() == static_cast<std::size_t>(MapOp::where) + 1);
  return kNames[static_cast<std::size_t>(op)];
}

void require_same_dtype(std::string_view op, DType left, DType right) {
  if (left != right) fail(op, ": dtypes differ: ", left, " and ", right, "; cast one with to()");
}

DType map_dtype(std::string_view name, MapOp op, DType operand) {
  const Domain needed = domain(op);
  if (needed == Domain::floating && !is_floating_point(operand)) {
    fail(name, ": expected a floating point tensor, got ", operand);
  }
  if (needed == Domain::number && operand == DType::boolean) {
    fail(name, ": expected a tensor of numbers, got bool");
  }
  if (needed == Domain::boolean && operand != DType::boolean) {
    fail(name, ": expected a bool tensor, got ", operand);
  }
  return op >= MapOp::eq && op <= MapOp::le ? DType::boolean : operand;
}

TensorType infer(MapOp op, Types inputs) {
  if (op <= MapOp::cast) fail(name(op), ": cannot stand alone as a node");
  if (std::cmp_not_equal(inputs.size(), arity(op))) {
    fail(name(op), ": expected ", arity(op), " operands, got ", inputs.size());
  }
  const DType operand = inputs.back().dtype;
  TensorType result{map_dtype(name(op), op, operand), {}};
  for (const TensorType& input : inputs) {
    const bool is_condition = op == MapOp::where && &input == inputs.data();
    require_same_dtype(name(op), input.dtype, is_condition ? DType::boolean : operand);
    result.shape = broadcast_shapes(name(op), result.shape, input.shape);
  }
  return result;
}

}  // namespace taper::graph
