#include "tensor/run_graph.hpp"

#include <utility>

#include "base/fail.hpp"
#include "base/overloaded.hpp"
#include "taper/ops/convolution.hpp"
#include "taper/ops/creation.hpp"
#include "taper/ops/elementwise.hpp"
#include "taper/ops/indexing.hpp"
#include "taper/ops/joining.hpp"
#include "tensor/checks.hpp"
#include "tensor/composite.hpp"
#include "tensor/map.hpp"

namespace taper {
namespace {

Tensor optional_bias(const Tensors& inputs) { return inputs.size() > 2 ? inputs[2] : Tensor(); }

Tensor run(const graph::CausalConv1d& conv, const Tensors& inputs) {
  const Tensor& signal = inputs[0];
  const Tensor& weight = inputs[1];
  if (signal.size(0) == 0) return zeros({0, weight.size(0)}, options_of(signal));
  const Tensor padded = pad(signal.transpose(0, 1), {(weight.size(2) - 1) * conv.dilation, 0});
  Tensor computed =
      conv1d(padded, weight, optional_bias(inputs),
             {.stride = conv.stride, .dilation = conv.dilation, .groups = conv.groups})
          .transpose(0, 1);
  if (conv.stride == 1) return computed;
  const Tensor frames = arange(signal.size(0), {DType::i32, signal.device()});
  return index_select(computed, 0, frames / conv.stride);
}

Tensor run(const graph::CausalConv2d& conv, const Tensors& inputs) {
  const Tensor& signal = inputs[0];
  const Tensor& weight = inputs[1];
  const Shape result{signal.size(0), conv.output_features * weight.size(0)};
  if (signal.size(0) == 0) return zeros(result, options_of(signal));
  const Tensor image = signal.reshape({signal.size(0), -1, weight.size(1)}).permute({2, 0, 1});
  const std::int64_t reach = ((conv.output_features - 1) * conv.feature_stride) + weight.size(3);
  const Tensor padded =
      pad(image, {conv.feature_padding, reach - conv.feature_padding - image.size(2),
                  (weight.size(2) - 1) * conv.dilation, 0});
  return conv2d(padded, weight, optional_bias(inputs),
                {.stride = {1, conv.feature_stride}, .dilation = {conv.dilation, 1}})
      .permute({1, 2, 0})
      .reshape(result);
}

Tensors run_action(const graph::Action& action, Tensors inputs) {
  return std::visit(
      Overloaded{[&](graph::MapOp op) -> Tensors {
                   std::vector<Operand> operands;
                   for (Tensor& input : inputs) operands.emplace_back(std::move(input));
                   return {map(graph::name(op), op, operands)};
                 },
                 [&](const graph::Narrow& narrow) -> Tensors {
                   return {inputs[0].narrow(narrow.axis, narrow.start, narrow.length)};
                 },
                 [&](const graph::Concat& concat) -> Tensors {
                   // A constant is typed for one frame, and stands for the same values in each.
                   std::int64_t frames = 1;
                   for (const Tensor& input : inputs) {
                     if (input.size(0) != 1) frames = input.size(0);
                   }
                   for (Tensor& input : inputs) {
                     if (concat.axis == 1 && input.rank() == 2) input = input.expand({frames, -1});
                   }
                   return {cat(inputs, concat.axis)};
                 },
                 [&](const op::Composite& composite) {
                   return call_composite(composite, std::move(inputs));
                 },
                 [&](const auto& conv) -> Tensors { return {run(conv, inputs)}; }},
      action);
}

Tensor load_constant(const Array& array, const Tensor& like) {
  const bool follows = is_floating_point(array.dtype) && is_floating_point(like.dtype());
  return from_bytes(array.bytes, array.dtype, array.shape,
                    {follows ? like.dtype() : array.dtype, like.device()});
}

}  // namespace

std::vector<Tensor> run_graph(const graph::Graph& graph, std::span<const Tensor> inputs) {
  if (inputs.empty() || inputs.size() != graph.inputs().size()) {
    fail("run_graph: expected ", graph.inputs().size(), " inputs, got ", inputs.size());
  }
  Tensors values(graph.values().size());
  for (std::size_t i = 0; i < inputs.size(); ++i) values[graph.inputs()[i]] = inputs[i];

  std::vector<int> uses(values.size());
  for (const graph::ValueId id : graph.outputs()) ++uses[id];
  for (const graph::Node& node : graph.nodes()) {
    for (const graph::ValueId id : node.inputs) ++uses[id];
  }
  // The last use takes the value, so that a long signal's intermediates are freed or reused.
  const auto fetch = [&](const std::vector<graph::ValueId>& ids) {
    Tensors fetched;
    for (const graph::ValueId id : ids) {
      if (!values[id].defined()) values[id] = load_constant(*graph.value(id).constant, inputs[0]);
      fetched.push_back(--uses[id] == 0 ? std::move(values[id]) : values[id]);
    }
    return fetched;
  };

  for (const Tensor& input : inputs) require_defined("run_graph", input);
  for (const graph::Node& node : graph.nodes()) {
    try {
      Tensors results = run_action(node.action, fetch(node.inputs));
      for (std::size_t i = 0; i < results.size(); ++i) {
        if (uses[node.outputs[i]] > 0) values[node.outputs[i]] = std::move(results[i]);
      }
    } catch (const Error& error) {
      fail(node.name, ": ", error.what());
    }
  }
  return fetch(graph.outputs());
}

}  // namespace taper
