#include "backends/cpu/matrix_ops.hpp"

#include <variant>

#include "backends/cpu/attention.hpp"
#include "backends/cpu/convolution/convolution.hpp"
#include "backends/cpu/epilogue.hpp"
#include "backends/cpu/matmul.hpp"
#include "backends/cpu/temporary.hpp"

namespace taper::cpu {
namespace {

using backend::Backend;
using backend::View;
using Views = std::span<const View>;

/// `kRest` are the function's arguments after the output.
template <class Op, auto Function, auto... kRest>
backend::Kernel kernel_of(Backend& backend) {
  return [&backend](const op::Composite& composite, Views inputs, Views outputs) {
    run_widened(backend, inputs, outputs[0], [&](Views operands, const View& output) {
      Function(backend, std::get<Op>(composite), operands, output, kRest...);
    });
  };
}

template <class Op, auto Function>
bool run_with_epilogue(Backend& backend, const op::Composite& composite, Views operands,
                       const Epilogue& epilogue, const View& output) {
  if (epilogue.is_even()) Function(backend, std::get<Op>(composite), operands, output, &epilogue);
  return epilogue.is_even();
}

/// The others are rounded or summed apart from the kernels that take an epilogue.
bool takes_epilogue(DType dtype) { return dtype == DType::f32 || dtype == DType::f64; }

}  // namespace

backend::Kernel prepare_matrix_op(Backend& backend, const op::Composite& composite, Views inputs) {
  if (std::holds_alternative<op::Linear>(composite))
    return kernel_of<op::Linear, linear, nullptr>(backend);
  if (inputs[0].dtype == DType::f64) return {};
  if (std::holds_alternative<op::Conv2d>(composite))
    return kernel_of<op::Conv2d, conv2d, nullptr>(backend);
  if (std::holds_alternative<op::ConvTranspose2d>(composite)) {
    return kernel_of<op::ConvTranspose2d, conv_transpose2d, nullptr>(backend);
  }
  if (std::holds_alternative<op::Conv2dWeightGradient>(composite)) {
    return kernel_of<op::Conv2dWeightGradient, conv2d_weight_gradient>(backend);
  }
  if (std::holds_alternative<op::Attention>(composite) &&
      inputs[0].shape()[2] >= kFewestAttentionQueries) {
    return kernel_of<op::Attention, attention>(backend);
  }
  return {};
}

bool matmul_map(Backend& backend, const View& left, const View& right, backend::Expr expr,
                Views inputs, const View& output) {
  if (!takes_epilogue(output.dtype)) return false;
  const Epilogue epilogue(expr, inputs, 1);
  matmul(backend, left, right, output, &epilogue);
  return true;
}

bool matrix_op_map(Backend& backend, const op::Composite& composite, Views operands,
                   backend::Expr expr, Views inputs, const View& output) {
  if (!takes_epilogue(output.dtype)) return false;
  if (std::holds_alternative<op::Linear>(composite)) {
    return run_with_epilogue<op::Linear, linear>(backend, composite, operands, {expr, inputs, 1},
                                                 output);
  }
  if (std::holds_alternative<op::Conv2d>(composite)) {
    return run_with_epilogue<op::Conv2d, conv2d>(backend, composite, operands, {expr, inputs, 2},
                                                 output);
  }
  const auto* transposed = std::get_if<op::ConvTranspose2d>(&composite);
  return transposed != nullptr && transposed->window.stride == op::Pair{1, 1} &&
         run_with_epilogue<op::ConvTranspose2d, conv_transpose2d>(backend, composite, operands,
                                                                  {expr, inputs, 2}, output);
}

}  // namespace taper::cpu
