#include "backends/cpu/convolution/convolution.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "backends/cpu/convolution/correlation.hpp"
#include "backends/cpu/convolution/depthwise.hpp"
#include "backends/cpu/convolution/winograd.hpp"
#include "backends/cpu/temporary.hpp"
#include "backends/cpu/tuning.hpp"
#include "base/shape_math.hpp"

namespace taper::cpu {
namespace {

using backend::Backend;
using backend::View;

constexpr std::string_view kDepthwise = "depthwise";
constexpr std::string_view kWinograd = "winograd";
constexpr std::string_view kProducts = "products";

void correlate_by(std::string_view method, Backend& backend, const Correlation& job) {
  if (method == kDepthwise) return correlate_depthwise(job);
  if (method == kWinograd && try_winograd(backend, job)) return;
  correlate_by_products(job);
}

void correlate(Backend& backend, const Correlation& job) {
  const std::string_view usual = suits_depthwise(job) ? kDepthwise
                                 : winograd_pays(job) ? kWinograd
                                                      : kProducts;
  const std::int64_t taps = job.down.sweep.taps * job.across.sweep.taps;
  if (!is_tuned(job.output.shape().numel() * job.channels() * taps)) {
    return correlate_by(usual, backend, job);
  }
  std::vector methods{usual};
  if (usual != kProducts) methods.push_back(kProducts);
  if (usual == kProducts && suits_winograd(job)) methods.push_back(kWinograd);
  const std::array<std::int64_t, 7> sizes{
      job.images() * job.groups,  job.channels(), job.filters(), job.down.sweep.positions,
      job.across.sweep.positions, taps,           num_threads()};
  tuner()->run({"conv2d", DType::f32, sizes, methods},
               [&](std::size_t i) { correlate_by(methods[i], backend, job); });
}

/// The outputs of a transposed convolution that lie a stride apart, from `phase` on, all meet the
/// same taps, last tap first. So they are a correlation of stride 1, with no zeros to skip.
CorrelationAxis transposed_axis(const op::ConvTranspose2d& conv, std::size_t axis,
                                std::int64_t phase, std::int64_t weight_stride) {
  const std::int64_t stride = conv.window.stride[axis];
  const std::int64_t dilation = conv.window.dilation[axis];
  const auto reach = [&](std::int64_t tap) {
    return phase + conv.window.padding[axis] - tap * dilation;
  };
  std::int64_t last_tap = conv.window.kernel[axis] - 1;
  while (last_tap >= 0 && reach(last_tap) % stride != 0) --last_tap;
  const std::int64_t period = stride / std::gcd(stride, dilation);
  return {.sweep = {.positions = ceil_div(conv.output_size[axis] - phase, stride),
                    .taps = (last_tap + period) / period,
                    .first = reach(last_tap) / stride,
                    .spacing = period * dilation / stride},
          .first_weight = std::max<std::int64_t>(last_tap, 0) * weight_stride,
          .weight_step = -period * weight_stride,
          .first_output = phase,
          .output_step = stride};
}

std::optional<Temporary> contiguous_bias(Backend& backend, std::span<const View> inputs) {
  if (inputs.size() < 3) return std::nullopt;
  return Temporary::contiguous(backend, inputs[2]);
}

Correlation describe(std::span<const View> inputs, const View& output, std::int64_t groups,
                     const std::optional<Temporary>& bias, const Epilogue* epilogue) {
  const View& weight = inputs[1];
  return {.input = inputs[0],
          .output = output,
          .groups = groups,
          .weights = {weight.data<float>(), weight.strides()[0], weight.strides()[1]},
          .group_stride = weight.shape()[0] / groups * weight.strides()[0],
          .bias = bias ? bias->data<float>() : nullptr,
          .down = {},
          .across = {},
          .epilogue = epilogue};
}

}  // namespace

void conv2d(Backend& backend, const op::Conv2d& conv, std::span<const View> inputs,
            const View& output, const Epilogue* epilogue) {
  const std::optional<Temporary> bias = contiguous_bias(backend, inputs);
  Correlation job = describe(inputs, output, conv.groups, bias, epilogue);
  const Strides& strides = inputs[1].strides();
  job.down = {.sweep = Sweep::of(conv.window, 0, output.shape()[2]), .weight_step = strides[2]};
  job.across = {.sweep = Sweep::of(conv.window, 1, output.shape()[3]), .weight_step = strides[3]};
  correlate(backend, job);
}

void conv_transpose2d(Backend& backend, const op::ConvTranspose2d& conv,
                      std::span<const View> inputs, const View& output, const Epilogue* epilogue) {
  const std::optional<Temporary> bias = contiguous_bias(backend, inputs);
  Correlation job = describe(inputs, output, conv.groups, bias, epilogue);
  job.weights = job.weights.transposed();
  const Strides& strides = inputs[1].strides();
  for (std::int64_t y = 0; y < std::min(conv.window.stride[0], conv.output_size[0]); ++y) {
    job.down = transposed_axis(conv, 0, y, strides[2]);
    for (std::int64_t x = 0; x < std::min(conv.window.stride[1], conv.output_size[1]); ++x) {
      job.across = transposed_axis(conv, 1, x, strides[3]);
      correlate(backend, job);
    }
  }
}

}  // namespace taper::cpu
