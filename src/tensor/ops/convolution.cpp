// A convolution, its transpose and its weight gradient are the three ways to contract one
// trilinear form, so the gradients of each are the other two.

#include "taper/ops/convolution.hpp"

#include <algorithm>
#include <utility>

#include "base/shape_math.hpp"
#include "graph/shape_rules.hpp"
#include "taper/ops/creation.hpp"
#include "taper/ops/elementwise.hpp"
#include "taper/ops/matmul.hpp"
#include "tensor/autodiff/tape.hpp"
#include "tensor/composite.hpp"
#include "tensor/ops/planes.hpp"

namespace taper {
namespace {

using autodiff::Pass;

Tensor call(const op::Composite& composite, Tensors inputs) {
  return std::move(call_composite(composite, std::move(inputs))[0]);
}

/// [N, C, H, W] as [N, groups, C / groups, H W].
Tensor grouped(const Tensor& planes, std::int64_t groups) {
  return planes.reshape(
      {planes.size(0), groups, planes.size(1) / groups, planes.size(2) * planes.size(3)});
}

/// One tap of a weight [O, C, kh, kw], as [groups, O / groups, C].
Tensor tap_matrices(const Tensor& weight, const op::Pair& tap, std::int64_t groups) {
  return weight.select(3, tap[1]).select(2, tap[0]).reshape(
      {groups, weight.size(0) / groups, weight.size(1)});
}

Tensor with_bias(Tensor result, const Tensors& inputs) {
  return inputs.size() > 2 ? std::move(result) + inputs[2].unsqueeze({1, 2}) : result;
}

void give_bias_gradient(Pass& pass) {
  pass.give(2, [&] { return pass.gradient().sum({0, 2, 3}); });
}

template <class Options>
op::Window window_of(const Options& options, const Tensor& weight) {
  return {.kernel = plane_size(weight),
          .stride = as_pair(options.stride, 1),
          .padding = as_pair(options.padding, 0),
          .dilation = as_pair(options.dilation, 1)};
}

Tensor weight_planes(std::string_view op, const Tensor& weight, int spatial_axes) {
  require_defined(op, weight);
  if (weight.rank() != spatial_axes + 2) {
    fail(op, ": expected a weight of ", spatial_axes + 2, " axes, got shape ", weight.shape());
  }
  return spatial_axes == 1 ? weight.unsqueeze(2) : weight;
}

template <class Size>
Tensor convolve(std::string_view name, const Tensor& input, const Tensor& weight,
                const Tensor& bias, const ConvOptions<Size>& options) {
  const Planes planes(name, input, kSpatialAxes<Size>);
  const Tensor filters = weight_planes(name, weight, kSpatialAxes<Size>);
  const op::Conv2d conv{window_of(options, filters), options.groups};
  return planes.restore(as_op(name, [&] { return call(conv, {planes.input(), filters, bias}); }));
}

template <class Size>
Tensor convolve_transposed(std::string_view name, const Tensor& input, const Tensor& weight,
                           const Tensor& bias, const ConvTransposeOptions<Size>& options) {
  const Planes planes(name, input, kSpatialAxes<Size>);
  const Tensor filters = weight_planes(name, weight, kSpatialAxes<Size>);
  op::ConvTranspose2d conv{window_of(options, filters), options.groups};
  const op::Window& window = conv.window;
  graph::check_window(name, window);
  const op::Pair extra = as_pair(options.output_padding, 0);
  for (const int i : {0, 1}) {
    const std::int64_t size = planes.input().size(2 + i);
    if (size == 0) fail(name, ": an input of shape ", input.shape(), " has an empty spatial axis");
    if (extra[i] < 0 || extra[i] >= std::max(window.stride[i], window.dilation[i])) {
      fail(name, ": output_padding must be less than the stride or the dilation, got ", extra[i]);
    }
    checked_numel(name, {size, window.stride[i]});
    conv.output_size[i] = ((size - 1) * window.stride[i]) - (2 * window.padding[i]) +
                          ((window.kernel[i] - 1) * window.dilation[i]) + extra[i] + 1;
  }
  // An output padding of a whole stride makes room for another window, which is given zeros.
  const Tensor filled =
      pad(planes.input(), {0, extra[1] / window.stride[1], 0, extra[0] / window.stride[0]});
  return planes.restore(as_op(name, [&] { return call(conv, {filled, filters, bias}); }));
}

}  // namespace

Tensor conv1d(const Tensor& input, const Tensor& weight, const Tensor& bias,
              const Conv1dOptions& options) {
  return convolve("conv1d", input, weight, bias, options);
}

Tensor conv2d(const Tensor& input, const Tensor& weight, const Tensor& bias,
              const Conv2dOptions& options) {
  return convolve("conv2d", input, weight, bias, options);
}

Tensor conv_transpose1d(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        const ConvTranspose1dOptions& options) {
  return convolve_transposed("conv_transpose1d", input, weight, bias, options);
}

Tensor conv_transpose2d(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        const ConvTranspose2dOptions& options) {
  return convolve_transposed("conv_transpose2d", input, weight, bias, options);
}

// The decompositions take one matmul for each tap, so none builds the matrix of all patches.

Tensors decompose(const op::Conv2d& conv, const Tensors& inputs) {
  const Tensor& x = inputs[0];
  const Tensor& weight = inputs[1];
  const op::Pair positions = graph::window_positions(op::Conv2d::kName, conv.window, x.shape());
  const Tensor padded = pad_for(conv.window, positions, x, 0);
  Tensor result = zeros({x.size(0), weight.size(0), positions[0], positions[1]}, options_of(x));
  for_each_tap(conv.window, [&](const op::Pair& tap) {
    const Tensor seen = grouped(padded.slice(tap_slices(conv.window, tap, positions)), conv.groups);
    result += matmul(tap_matrices(weight, tap, conv.groups), seen).reshape(result.shape());
  });
  return {with_bias(std::move(result), inputs)};
}

Tensors decompose(const op::ConvTranspose2d& conv, const Tensors& inputs) {
  const Tensor x = grouped(inputs[0], conv.groups);
  const Tensor& weight = inputs[1];
  const op::Pair positions = plane_size(inputs[0]);
  const auto [top, left] = conv.window.padding;
  const auto [height, width] = conv.output_size;
  Tensor padded =
      zeros({x.size(0), weight.size(1) * conv.groups, height + (2 * top), width + (2 * left)},
            options_of(x));
  for_each_tap(conv.window, [&](const op::Pair& tap) {
    const auto slices = tap_slices(conv.window, tap, positions);
    Tensor part = matmul(tap_matrices(weight, tap, conv.groups).transpose(1, 2), x)
                      .reshape({x.size(0), padded.size(1), positions[0], positions[1]});
    part += padded.slice(slices);
    padded.assign(slices, part);
  });
  return {with_bias(padded.narrow(2, top, height).narrow(3, left, width).contiguous(), inputs)};
}

Tensors decompose(const op::Conv2dWeightGradient& conv, const Tensors& inputs) {
  const op::Pair positions = plane_size(inputs[1]);
  const Tensor padded = pad_for(conv.window, positions, inputs[0], 0);
  const Tensor gradient = grouped(inputs[1], conv.groups);
  Tensors taps;
  for_each_tap(conv.window, [&](const op::Pair& tap) {
    const Tensor seen = grouped(padded.slice(tap_slices(conv.window, tap, positions)), conv.groups);
    taps.push_back(matmul(gradient, seen.transpose(2, 3)).sum(0));
  });
  return {stack(taps, -1).reshape({inputs[1].size(1), padded.size(1) / conv.groups,
                                   conv.window.kernel[0], conv.window.kernel[1]})};
}

Tensors execute_and_record(const op::Conv2d& conv, const Tensors& inputs) {
  Tensors outputs = execute_composite(conv, inputs);
  autodiff::record(
      outputs[0], "conv2d", inputs, [conv, x = inputs[0], weight = inputs[1]](Pass& pass) {
        const Tensor& g = pass.gradient();
        pass.give(0, [&] {
          return call(op::ConvTranspose2d{conv.window, conv.groups, plane_size(x)}, {g, weight});
        });
        pass.give(1,
                  [&] { return call(op::Conv2dWeightGradient{conv.window, conv.groups}, {x, g}); });
        give_bias_gradient(pass);
      });
  return outputs;
}

Tensors execute_and_record(const op::ConvTranspose2d& conv, const Tensors& inputs) {
  Tensors outputs = execute_composite(conv, inputs);
  autodiff::record(
      outputs[0], "conv_transpose2d", inputs,
      [conv, x = inputs[0], weight = inputs[1]](Pass& pass) {
        const Tensor& g = pass.gradient();
        pass.give(0, [&] { return call(op::Conv2d{conv.window, conv.groups}, {g, weight}); });
        pass.give(1,
                  [&] { return call(op::Conv2dWeightGradient{conv.window, conv.groups}, {g, x}); });
        give_bias_gradient(pass);
      });
  return outputs;
}

Tensors execute_and_record(const op::Conv2dWeightGradient& conv, const Tensors& inputs) {
  Tensors outputs = execute_composite(conv, inputs);
  autodiff::record(outputs[0], "conv2d", inputs, [conv, x = inputs[0], y = inputs[1]](Pass& pass) {
    const Tensor& weight = pass.gradient();
    pass.give(0, [&] {
      return call(op::ConvTranspose2d{conv.window, conv.groups, plane_size(x)}, {y, weight});
    });
    pass.give(1, [&] { return call(op::Conv2d{conv.window, conv.groups}, {x, weight}); });
  });
  return outputs;
}

}  // namespace taper
