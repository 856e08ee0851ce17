#include "taper/ops/activation.hpp"

#include <utility>

#include "base/fail.hpp"
#include "taper/ops/elementwise.hpp"
#include "tensor/autodiff/tape.hpp"
#include "tensor/checks.hpp"
#include "tensor/composite.hpp"
#include "tensor/map.hpp"

namespace taper {
namespace {

using backend::MapOp;

Tensor call_softmax(std::string_view name, const Tensor& input, int axis, bool log) {
  const op::Softmax softmax{checked_axis_or_scalar(name, axis, input), log};
  Tensor result = std::move(call_composite(softmax, {at_least_1d(input)})[0]);
  return input.rank() == 0 ? result.squeeze() : result;
}

}  // namespace

Tensor relu(Tensor input) { return map(MapOp::relu, {std::move(input)}); }
Tensor gelu(Tensor input) { return map(MapOp::gelu, {std::move(input)}); }
Tensor sigmoid(Tensor input) { return map(MapOp::sigmoid, {std::move(input)}); }
Tensor silu(Tensor input) { return map(MapOp::silu, {std::move(input)}); }
Tensor elu(Tensor input, double alpha) { return map(MapOp::elu, {std::move(input), alpha}); }
Tensor leaky_relu(Tensor input, double negative_slope) {
  return map(MapOp::leaky_relu, {std::move(input), negative_slope});
}

Tensor prelu(const Tensor& input, const Tensor& weight) {
  require_alike("prelu", input, weight);
  const std::int64_t channels = input.rank() > 1 ? input.size(1) : 1;
  if (weight.rank() > 1 || (weight.numel() != 1 && weight.numel() != channels)) {
    fail("prelu: expected 1 or ", channels, " slopes for an input of shape ", input.shape(),
         ", got shape ", weight.shape());
  }
  Shape slopes;
  for (int axis = 1; axis < input.rank(); ++axis) slopes.push_back(axis == 1 ? weight.numel() : 1);
  return map("prelu", MapOp::leaky_relu, {input, weight.reshape(slopes)});
}

Tensor softplus(const Tensor& input, double beta, double threshold) {
  require_floating("softplus", input);
  const Tensor x = widened(input);
  const Tensor scaled = x * beta;
  const Tensor is_linear = scaled > threshold;
  // The branch not taken must stay finite, or its gradient would be NaN.
  return where(is_linear, x, log1p(exp(where(is_linear, 0, scaled))) / beta).to(input.dtype());
}

Tensor softmax(const Tensor& input, int axis) {
  return call_softmax("softmax", input, axis, false);
}

Tensor log_softmax(const Tensor& input, int axis) {
  return call_softmax("log_softmax", input, axis, true);
}

Tensor quiet_softmax(const Tensor& input, int axis) {
  require_floating("quiet_softmax", input);
  axis = checked_axis_or_scalar("quiet_softmax", axis, input);
  if (input.numel() == 0) return input.clone();
  const Tensor x = widened(input);
  const Tensor shift = relu(x.detach().amax(axis, true));
  const Tensor weights = exp(x - shift);
  return (weights / (weights.sum(axis, true) + exp(-shift))).to(input.dtype());
}

Tensors decompose(const op::Softmax& softmax, const Tensors& inputs) {
  const Tensor& x = inputs[0];
  if (x.numel() == 0) return {x};
  Tensor shifted = x - x.amax(softmax.axis, true);
  if (softmax.log) return {shifted - log(exp(shifted).sum(softmax.axis, true))};
  Tensor weights = exp(std::move(shifted));
  const Tensor total = weights.sum(softmax.axis, true);
  return {std::move(weights) / total};
}

Tensors execute_and_record(const op::Softmax& softmax, const Tensors& inputs) {
  Tensors outputs = execute_composite(softmax, inputs);
  const auto rule = [softmax](autodiff::Pass& pass) {
    const Tensor& g = pass.gradient();
    const Tensor& y = pass.output();
    pass.give(0, [&] {
      if (softmax.log) return g - exp(y) * g.sum(softmax.axis, true);
      const Tensor expected = (g * y).sum(softmax.axis, true);
      return (g - expected) * y;
    });
  };
  autodiff::record(outputs[0], "softmax", inputs, rule, autodiff::Keep::output);
  return outputs;
}

}  // namespace taper
