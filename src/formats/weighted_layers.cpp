#include <cmath>
#include <utility>

#include "formats/layers.hpp"
#include "formats/limits.hpp"
#include "formats/messages.hpp"
#include "formats/rearrange.hpp"

namespace taper::formats {
namespace {

Signal apply_weights(const graph::Action& action, const Signal& x, WeightAndBias weights) {
  std::vector operands{x.network->parameter(std::move(weights.weight))};
  if (weights.bias) operands.push_back(x.network->parameter(std::move(*weights.bias)));
  return x.network->apply(action, {x}, operands);
}

const Shape& shape_of_rank(const Array& weight, int rank, std::string_view axes) {
  if (weight.shape.rank() != rank || weight.shape.numel() == 0) {
    fail("expected a weight of shape ", axes, ", got ", weight.shape);
  }
  return weight.shape;
}

Signal recurrent(const op::Composite& cell, const Signal& x, RecurrentWeights weights) {
  Network& network = *x.network;
  const Shape shape = shape_of_rank(weights.weight_hh, 2, "[gates * hidden, hidden]");
  const auto or_zeros = [&](std::optional<Array>& array, std::int64_t size) {
    return array ? network.parameter(std::move(*array)) : network.constant(zeros({size}));
  };
  std::vector operands{or_zeros(weights.initial_hidden, shape[1])};
  if (std::holds_alternative<op::Lstm>(cell)) {
    operands.push_back(or_zeros(weights.initial_cell, shape[1]));
  }
  operands.push_back(network.parameter(std::move(weights.weight_ih)));
  operands.push_back(network.parameter(std::move(weights.weight_hh)));
  operands.push_back(or_zeros(weights.bias_ih, shape[0]));
  operands.push_back(or_zeros(weights.bias_hh, shape[0]));
  return network.apply(cell, {x}, operands);
}

/// x `op` values, which are repeated for each feature of the frame.
Signal map_filters(MapOp op, const Signal& x, const std::vector<double>& values) {
  if (values.empty() || x.channels % std::ssize(values) != 0) {
    fail("weights for ", values.size(), " channels do not fit an input of ", x.channels);
  }
  std::vector<double> repeated;
  while (std::ssize(repeated) < x.channels) {
    repeated.insert(repeated.end(), values.begin(), values.end());
  }
  return x.network->apply(op, {x}, {x.network->constant(Array::of({x.channels}, repeated))});
}

}  // namespace

Signal dense(const Signal& x, WeightAndBias weights) {
  return apply_weights(op::Linear{}, x, std::move(weights));
}

Signal conv1d(const Signal& x, WeightAndBias weights, const graph::CausalConv1d& options) {
  const Shape shape = shape_of_rank(weights.weight, 3, "[out, in / groups, taps]");
  check_range("dilation", options.dilation, 1, kMaxReceptiveField);
  if (shape[2] > 1 || options.groups != 1 || options.stride != 1) {
    return apply_weights(options, x, std::move(weights));
  }
  weights.weight.shape.erase(2);
  return dense(x, std::move(weights));
}

// Frame stride * t + phase of the upsampled signal takes tap k of input frame t - delay wherever
// k * dilation = stride * delay + phase. So each phase is an ordinary convolution.
Signal conv_transpose1d(const Signal& x, const WeightAndBias& weights,
                        const graph::CausalConv1d& options) {
  const Shape shape = shape_of_rank(weights.weight, 3, "[in, out / groups, taps]");
  const auto [dilation, groups, stride] = options;
  check_range("dilation", dilation, 1, kMaxReceptiveField);
  check_range("groups", groups, 1, kMaxChannels);
  check_range("stride", stride, 1, kMaxChannels);
  if (shape[0] != x.channels || shape[0] % groups != 0) {
    fail("weight ", shape, " in ", groups, " groups does not fit ", x.channels, " channels");
  }
  Array grouped = weights.weight;
  grouped.shape = {groups, shape[0] / groups, shape[1], shape[2]};
  const std::vector<double> source = permuted(grouped, {0, 2, 1, 3}).to_vector<double>();

  const std::int64_t spacing = stride == 1 ? dilation : 1;
  const std::int64_t taps = (shape[2] - 1) * dilation / stride / spacing + 1;
  const std::int64_t pairs = shape[0] * shape[1];
  check_range("the number of weights", pairs * taps * stride, 1, kMaxWeights);
  Network& network = *x.network;
  network.count_parameters(shape.numel());
  std::vector<graph::ValueId> operands(1);
  if (weights.bias) operands.push_back(network.parameter(*weights.bias));

  std::vector<Signal> phases;
  for (std::int64_t phase = 0; phase < stride; ++phase) {
    std::vector<double> kernel(static_cast<std::size_t>(pairs * taps));
    for (std::int64_t k = 0; k < shape[2]; ++k) {
      if (k * dilation % stride != phase) continue;
      const std::int64_t tap = taps - 1 - k * dilation / stride / spacing;
      for (std::int64_t i = 0; i < pairs; ++i) kernel[i * taps + tap] = source[i * shape[2] + k];
    }
    operands[0] = network.constant(Array::of({shape[1] * groups, shape[0] / groups, taps}, kernel));
    phases.push_back(
        network.apply(graph::CausalConv1d{.dilation = spacing, .groups = groups}, {x}, operands));
  }
  return concat(phases);
}

Signal conv2d(const Signal& x, WeightAndBias weights, const Conv2dOptions& options) {
  const Shape shape = shape_of_rank(weights.weight, 4, "[out, in, time taps, feature taps]");
  check_range("the feature stride", options.feature_stride, 1, kMaxChannels);
  check_range("padding", options.padding_before, 0, kMaxChannels);
  check_range("padding", options.padding_after, 0, kMaxChannels);
  const std::int64_t features = x.channels / shape[1];
  const std::int64_t room = features + options.padding_before + options.padding_after - shape[3];
  if (room < 0) fail("a kernel of ", shape[3], " features does not fit an input of ", features);
  const graph::CausalConv2d conv{.dilation = options.dilation,
                                 .feature_stride = options.feature_stride,
                                 .feature_padding = options.padding_before,
                                 .output_features = room / options.feature_stride + 1};
  return apply_weights(conv, x, std::move(weights));
}

Signal lstm(const Signal& x, RecurrentWeights weights) {
  return recurrent(op::Lstm{}, x, std::move(weights));
}

Signal gru(const Signal& x, RecurrentWeights weights) {
  return recurrent(op::Gru{}, x, std::move(weights));
}

Signal batch_norm(const Signal& x, const BatchNormWeights& weights) {
  const Shape shape{weights.mean.shape.numel()};
  const auto values = [&](const std::optional<Array>& array, std::string_view role, double absent) {
    if (!array) return std::vector(static_cast<std::size_t>(shape[0]), absent);
    if (array->shape != shape) fail("expected ", role, " of shape ", shape, ", got ", array->shape);
    x.network->count_parameters(shape[0]);
    return array->to_vector<double>();
  };
  const std::vector<double> mean = values(weights.mean, "a mean", 0);
  const std::vector<double> variance = values(weights.variance, "a variance", 1);
  std::vector<double> scale = values(weights.gamma, "a weight", 1);
  std::vector<double> shift = values(weights.beta, "a bias", 0);
  for (std::size_t i = 0; i < scale.size(); ++i) {
    const double spread = variance[i] + weights.epsilon;
    if (spread <= 0) fail("variance plus epsilon must be positive, but is ", spread);
    scale[i] /= std::sqrt(spread);
    shift[i] -= mean[i] * scale[i];
  }
  return map_filters(MapOp::add, map_filters(MapOp::mul, x, scale), shift);
}

Signal prelu(const Signal& x, const Array& slopes) {
  x.network->count_parameters(slopes.shape.numel());
  return map_filters(MapOp::leaky_relu, x, slopes.to_vector<double>());
}

}  // namespace taper::formats
