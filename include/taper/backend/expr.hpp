#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "taper/dtype.hpp"
#include "taper/scalar.hpp"

namespace taper::backend {

/// One elementwise step. Operands and result share a dtype unless a comment says otherwise. NaN
/// passes through every arithmetic step, and integers wrap.
enum class MapOp : std::uint8_t {
  input,     ///< The input that operands[0] numbers.
  constant,  ///< Instruction::value; an integer one for an integer or bool dtype.

  /// From any dtype. A float truncates toward zero and saturates in an integer, NaN giving 0. To
  /// bool, anything but zero is true. To f16 or bf16, by way of f32, it rounds to nearest even.
  cast,
  neg,
  abs,
  sign,  ///< -1, 0 or 1; 0 for NaN.
  relu,
  logical_not,  ///< Bool only.

  // Unary, floating point only.
  reciprocal,
  sqrt,
  rsqrt,
  exp,
  expm1,
  log,
  log1p,
  sin,
  cos,
  tanh,
  sigmoid,
  erf,
  floor,
  ceil,
  round,  ///< Halves go to the even neighbour.
  silu,
  gelu,        ///< The erf form.
  gelu_slope,  ///< The derivative of gelu.

  // Binary, any dtype but bool.
  add,
  sub,
  mul,
  div,  ///< Integers truncate. The divisor is never 0, but the lowest value over -1 must wrap.
  minimum,
  maximum,

  // Binary, floating point only.
  pow,         ///< As std::pow.
  leaky_relu,  ///< (x, slope): x where x > 0, else x * slope.
  elu,         ///< (x, alpha): x where x > 0, else alpha * expm1(x).

  // Binary, from any one dtype to bool.
  eq,
  ne,
  lt,
  le,

  // Binary, bool only.
  logical_and,
  logical_or,

  where,  ///< (bool condition, value if true, value if false).
};

/// How many of an instruction's operands are earlier instructions.
constexpr int arity(MapOp op) {
  if (op < MapOp::cast) return 0;
  if (op < MapOp::add) return 1;
  return op == MapOp::where ? 3 : 2;
}

struct Instruction {
  MapOp op = MapOp::input;
  DType dtype = DType::f32;       ///< Of the result. f16 and bf16 compute in f32, then round.
  std::array<int, 3> operands{};  ///< Positions of earlier instructions.
  Scalar value{};
};

/// Straight-line code for one element; its last instruction is the result. A lone `input` is a
/// copy and a lone `constant` a fill.
using Expr = std::span<const Instruction>;

}  // namespace taper::backend
