#include <ATen/ops/abs.h>
#include <ATen/ops/add.h>
#include <ATen/ops/ceil.h>
#include <ATen/ops/clamp_min.h>
#include <ATen/ops/cos.h>
#include <ATen/ops/div.h>
#include <ATen/ops/eq.h>
#include <ATen/ops/erf.h>
#include <ATen/ops/exp.h>
#include <ATen/ops/expm1.h>
#include <ATen/ops/floor.h>
#include <ATen/ops/gelu_backward.h>
#include <ATen/ops/le.h>
#include <ATen/ops/log.h>
#include <ATen/ops/log1p.h>
#include <ATen/ops/logical_and.h>
#include <ATen/ops/logical_not.h>
#include <ATen/ops/logical_or.h>
#include <ATen/ops/lt.h>
#include <ATen/ops/maximum.h>
#include <ATen/ops/minimum.h>
#include <ATen/ops/mul.h>
#include <ATen/ops/ne.h>
#include <ATen/ops/neg.h>
#include <ATen/ops/pow.h>
#include <ATen/ops/reciprocal.h>
#include <ATen/ops/round.h>
#include <ATen/ops/rsqrt.h>
#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/sigmoid.h>
#include <ATen/ops/sign.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/sin.h>
#include <ATen/ops/sqrt.h>
#include <ATen/ops/sub.h>
#include <ATen/ops/tanh.h>
#include <ATen/ops/where.h>

#include <limits>
#include <numbers>
#include <vector>

#include "backends/torch/adapter.hpp"
#include "base/element.hpp"
#include "base/fail.hpp"

namespace taper::libtorch {
namespace {

using backend::MapOp;

/// LibTorch leaves a float that an integer cannot hold undefined.
at::Tensor cast(const at::Tensor& x, DType dtype) {
  if (is_half(dtype)) return x.to(at::kFloat);
  if (!x.is_floating_point() || is_floating_point(dtype) || dtype == DType::boolean) return x;
  const auto [least, most] = visit_dtype(dtype, []<class T>() {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    return std::pair(convert<std::int64_t>(convert<T>(-kInfinity)),
                     convert<std::int64_t>(convert<T>(kInfinity)));
  });
  const at::Tensor real = x.to(at::kDouble).nan_to_num(0).clamp_min(static_cast<double>(least));
  const at::Tensor is_large = real.ge(static_cast<double>(most));
  return real.masked_fill(is_large, 0).to(at::kLong).masked_fill(is_large, most);
}

/// The processor traps on the lowest integer over -1.
at::Tensor integer_quotient(const at::Tensor& x, const at::Tensor& y) {
  if (!x.is_signed()) return x.div(y, "trunc");
  const at::Tensor negates = y.eq(-1);
  return at::where(negates, x.neg(), x.div(y.masked_fill(negates, 1), "trunc"));
}

at::Tensor& gate_into(at::Tensor& out, MapOp op, const at::Tensor& x) {
  // LibTorch's gelu is off by up to 1e-6 in f32, which is a thousandth of its value at -3.4.
  if (op == MapOp::gelu)
    return at::mul_out(out, x, x.mul(-std::numbers::sqrt2 / 2).erfc_().mul_(0.5));
  if (op == MapOp::silu) return at::silu_out(out, x);
  return at::gelu_backward_out(out, x.new_ones({}).expand_as(x), x);
}

/// LibTorch reaches infinity times 0 far out, where these functions have limits.
at::Tensor& gate_with_limits_into(at::Tensor& out, MapOp op, const at::Tensor& x) {
  constexpr double kFar = 1e4;
  const auto [least, most] = x.aminmax();
  if (least.item<double>() > -kFar && most.item<double>() < kFar) return gate_into(out, op, x);
  at::Tensor near = x.clamp(-kFar, kFar);
  gate_into(near, op, near);
  return out.copy_(op == MapOp::gelu_slope ? near : at::where(x.gt(kFar), x, near));
}

at::Tensor& apply_into(at::Tensor& out, MapOp op, const at::Tensor& x, const at::Tensor& y) {
  switch (op) {
    case MapOp::neg:
      return at::neg_out(out, x);
    case MapOp::abs:
      return at::abs_out(out, x);
    case MapOp::sign:
      return at::sign_out(out, x);
    case MapOp::relu:
      return at::clamp_min_out(out, x, 0);
    case MapOp::logical_not:
      return at::logical_not_out(out, x);
    case MapOp::reciprocal:
      return at::reciprocal_out(out, x);
    case MapOp::sqrt:
      return at::sqrt_out(out, x);
    case MapOp::rsqrt:
      return at::rsqrt_out(out, x);
    case MapOp::exp:
      return at::exp_out(out, x);
    case MapOp::expm1:
      return at::expm1_out(out, x);
    case MapOp::log:
      return at::log_out(out, x);
    case MapOp::log1p:
      return at::log1p_out(out, x);
    case MapOp::sin:
      return at::sin_out(out, x);
    case MapOp::cos:
      return at::cos_out(out, x);
    case MapOp::tanh:
      return at::tanh_out(out, x);
    case MapOp::sigmoid:
      return at::sigmoid_out(out, x);
    case MapOp::erf:
      return at::erf_out(out, x);
    case MapOp::floor:
      return at::floor_out(out, x);
    case MapOp::ceil:
      return at::ceil_out(out, x);
    case MapOp::round:
      return at::round_out(out, x);
    case MapOp::silu:
    case MapOp::gelu:
    case MapOp::gelu_slope:
      return gate_with_limits_into(out, op, x);
    case MapOp::add:
      return at::add_out(out, x, y);
    case MapOp::sub:
      return at::sub_out(out, x, y);
    case MapOp::mul:
      return at::mul_out(out, x, y);
    case MapOp::div:
      return x.is_floating_point() ? at::div_out(out, x, y) : out.copy_(integer_quotient(x, y));
    case MapOp::minimum:
      return at::minimum_out(out, x, y);
    case MapOp::maximum:
      return at::maximum_out(out, x, y);
    case MapOp::pow:
      return at::pow_out(out, x, y);
    case MapOp::leaky_relu:
      return at::where_out(out, x.gt(0), x, x.mul(y));
    case MapOp::elu:
      return at::where_out(out, x.gt(0), x, x.expm1().mul(y));
    case MapOp::eq:
      return at::eq_out(out, x, y);
    case MapOp::ne:
      return at::ne_out(out, x, y);
    case MapOp::lt:
      return at::lt_out(out, x, y);
    case MapOp::le:
      return at::le_out(out, x, y);
    case MapOp::logical_and:
      return at::logical_and_out(out, x, y);
    case MapOp::logical_or:
      return at::logical_or_out(out, x, y);
    default:
      fail("torch: unknown elementwise op ", static_cast<int>(op));
  }
}

at::Tensor constant(const backend::Instruction& step) {
  const at::Tensor exact = is_floating_point(step.dtype)
                               ? at::scalar_tensor(step.value.real(), at::kDouble)
                               : at::scalar_tensor(step.value.integer(), at::kLong);
  return cast(exact, step.dtype).to(scalar_type(step.dtype));
}

void compute_into(at::Tensor& out, const backend::Instruction& step,
                  const std::vector<at::Tensor>& values) {
  const auto operand = [&](int i) { return values[step.operands[i]]; };
  if (step.op == MapOp::cast) {
    out.copy_(cast(operand(0), step.dtype));
  } else if (step.op == MapOp::where) {
    at::where_out(out, operand(0), operand(1), operand(2));
  } else {
    at::Tensor wide = is_half(step.dtype) ? out.new_empty(out.sizes(), at::kFloat) : out;
    apply_into(wide, step.op, widened(operand(0)),
               arity(step.op) > 1 ? widened(operand(1)) : at::Tensor());
    out.copy_(wide);
  }
}

}  // namespace

void evaluate(backend::Expr expr, std::span<const backend::View> inputs,
              const backend::View& output) {
  write_into(output, [&](at::Tensor& result) {
    std::vector<at::Tensor> values;
    for (const backend::Instruction& step : expr) {
      at::Tensor value;
      if (step.op == MapOp::input) {
        value = borrow(inputs[step.operands[0]]);
      } else if (step.op == MapOp::constant) {
        value = constant(step).to(result.device()).expand_as(result);
      } else {
        value = &step == &expr.back() ? result
                                      : result.new_empty(result.sizes(), scalar_type(step.dtype));
        compute_into(value, step, values);
      }
      values.push_back(value);
    }
    result.copy_(values.back());
  });
}

}  // namespace taper::libtorch
