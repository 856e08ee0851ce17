#include "backends/cpu/matrix_ops.hpp"

#include <variant>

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

backend::Kernel prepare_matrix_op(Backend& backend, const op::Composite& composite,
                                  Views /*inputs*/) {
  if (std::holds_alternative<op::Linear>(composite)) return kernel_of<op::Linear, linear>(backend);
  return {};
}

}  // namespace taper::cpu
