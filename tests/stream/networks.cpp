#include "tests/stream/networks.hpp"

#include <cmath>
#include <limits>

namespace taper::test {
namespace {

double bound_for(std::int64_t fan_in) { return std::sqrt(2 / static_cast<double>(fan_in)); }

}  // namespace

ModelFile network(std::int64_t inputs, FunctionRef<Signal(const Signal&)> layers) {
  formats::Network network;
  const Signal input = network.input(inputs);
  return network.finish(network.layer("layers", [&] { return layers(input); }));
}

std::int64_t RandomLayers::integer(std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(generator_()) % (high - low + 1);
}

std::vector<double> RandomLayers::values(std::int64_t count, double bound) {
  std::vector<double> result(static_cast<std::size_t>(count));
  for (double& value : result) {
    value = static_cast<float>(bound * (static_cast<double>(generator_()) * 0x1p-31 - 1));
  }
  return result;
}

Array RandomLayers::array(const Shape& shape, double bound) {
  return Array::of(shape, values(shape.numel(), bound));
}

Signal RandomLayers::dense(const Signal& x, std::int64_t outputs) {
  return formats::dense(x, {array({outputs, x.channels}, bound_for(x.channels)), array({outputs})});
}

Signal RandomLayers::conv1d(const Signal& x, std::int64_t outputs, std::int64_t taps,
                            const graph::CausalConv1d& options) {
  const std::int64_t inputs = x.channels / options.groups;
  return formats::conv1d(
      x, {array({outputs, inputs, taps}, bound_for(inputs * taps)), array({outputs})}, options);
}

formats::RecurrentWeights RandomLayers::recurrent(const Signal& x, std::int64_t gates,
                                                  std::int64_t units) {
  const std::int64_t rows = gates * units;
  return {array({rows, x.channels}, bound_for(x.channels)), array({rows, units}, bound_for(units)),
          array({rows}), array({rows}), array({units})};
}

Signal RandomLayers::lstm(const Signal& x, std::int64_t units) {
  formats::RecurrentWeights weights = recurrent(x, 4, units);
  weights.initial_cell = array({units});
  return formats::lstm(x, weights);
}

Signal RandomLayers::gru(const Signal& x, std::int64_t units) {
  return formats::gru(x, recurrent(x, 3, units));
}

Signal RandomLayers::batch_norm(const Signal& x) {
  const Shape shape{x.channels};
  return formats::batch_norm(x, {array(shape), array(shape, 0.5), array(shape), array(shape), 1});
}

Signal RandomLayers::wavenet(const Signal& x, std::int64_t channels, int layers) {
  Signal residual = dense(x, channels);
  Signal head;
  for (int i = 0; i < layers; ++i) {
    const Signal past = conv1d(residual, channels, 3, {.dilation = 1 << (i % 7)});
    const Signal active = map(graph::MapOp::tanh, past + dense(x, channels));
    head = i == 0 ? active : head + active;
    residual = residual + scaled(dense(active, channels), 0.25);
  }
  return scaled(dense(head, 1), 0.1);
}

double largest_difference(std::span<const double> actual, std::span<const double> expected) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (actual.size() != expected.size()) return kInfinity;
  double largest = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double difference = std::abs(actual[i] - expected[i]);
    if (std::isnan(difference)) return kInfinity;
    largest = std::max(largest, difference);
  }
  return largest;
}

}  // namespace taper::test
