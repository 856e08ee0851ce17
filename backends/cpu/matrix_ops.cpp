#include "backends/cpu/matrix_ops.hpp"

#include <variant>

#include "backends/cpu/attention.hpp"
#include "backends/cpu/convolution/convolution.hpp"
#include "backends/cpu/matmul.hpp"
#include "backends/cpu/temporary.hpp"

namespace taper::cpu {
namespace {

using backend::Backend;
using backend::View;
using Views = std::span<const View>;

template <class Op, void (*Function)(Backend&, const Op&, Views, const View&)>
backend::Kernel kernel_of(Backend& backend) {
  return [&backend](const op::Composite& composite, Views inputs, Views outputs) {
    run_widened(backend, inputs, outputs[0], [&](Views operands, const View& output) {
      Function(backend, std::get<Op>(composite), operands, output);
    });
  };
}

}  // namespace

backend::Kernel prepare_matrix_op(Backend& backend, const op::Composite& composite, Views inputs) {
  if (std::holds_alternative<op::Linear>(composite)) return kernel_of<op::Linear, linear>(backend);
  if (inputs[0].dtype == DType::f64) return {};
  if (std::holds_alternative<op::Conv2d>(composite)) return kernel_of<op::Conv2d, conv2d>(backend);
  if (std::holds_alternative<op::ConvTranspose2d>(composite)) {
    return kernel_of<op::ConvTranspose2d, conv_transpose2d>(backend);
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

}  // namespace taper::cpu
