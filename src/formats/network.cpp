#include "formats/network.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "formats/limits.hpp"
#include "formats/messages.hpp"

namespace taper::formats {
namespace {

void check_limit(std::string_view what, std::int64_t value, std::int64_t most) {
  if (value > most) fail(what, " comes to ", value, ", past the limit of ", most);
}

bool is_recurrent(const graph::Action& action) {
  const auto* composite = std::get_if<op::Composite>(&action);
  return composite != nullptr && (std::holds_alternative<op::Lstm>(*composite) ||
                                  std::holds_alternative<op::Gru>(*composite));
}

}  // namespace

Signal Network::checked(Signal signal) {
  if (signal.channels < 1) fail("a signal needs at least 1 channel, got ", signal.channels);
  check_limit("the number of channels", signal.channels, kMaxChannels);
  check_limit("the number of channels in all layers", channels_ += signal.channels,
              kMaxTotalChannels);
  check_limit("the receptive field, from kernel sizes and dilations,", signal.reach + 1,
              kMaxReceptiveField);
  return signal;
}

Signal Network::input(std::int64_t channels) {
  Signal signal = checked({.network = this, .channels = channels});
  signal.id = model_.graph.add_input({DType::f64, {1, channels}});
  return signal;
}

Signal Network::layer(std::string name, FunctionRef<Signal()> body) {
  layer_name_ = std::move(name);
  const std::int64_t before = model_.parameters;
  const Signal output = within(layer_name_, body);
  model_.layers.push_back(
      {std::exchange(layer_name_, {}), output.channels, model_.parameters - before});
  return output;
}

graph::ValueId Network::parameter(Array array) {
  count_parameters(array.shape.numel());
  return constant(std::move(array));
}

graph::ValueId Network::constant(Array array) {
  check_limit("the number of weights", weights_ += array.shape.numel(), kMaxWeights);
  if (array.shape.numel() == 0) fail("a weight of shape ", array.shape, " is empty");
  if (array.dtype != DType::f64) array = Array::of(array.shape, array.to_vector<double>());
  const auto* values = reinterpret_cast<const double*>(array.bytes.data());
  for (std::int64_t i = 0, count = array.shape.numel(); i < count; ++i) {
    if (std::isnan(values[i]) || std::abs(values[i]) > std::numeric_limits<float>::max()) {
      fail("a weight is ", values[i], ", which is not finite in f32");
    }
  }
  return model_.graph.add_constant(std::move(array));
}

std::int64_t Network::frames_kept(const graph::Node& node) const {
  const auto span = [&](std::int64_t dilation) {
    return (model_.graph.value(node.inputs[1]).type.shape[2] - 1) * dilation;
  };
  if (const auto* conv = std::get_if<graph::CausalConv1d>(&node.action)) {
    return span(conv->dilation) + conv->stride - 1;
  }
  const auto* conv = std::get_if<graph::CausalConv2d>(&node.action);
  return conv != nullptr ? span(conv->dilation) : 0;
}

Signal Network::apply(const graph::Action& action, const std::vector<Signal>& signals,
                      const std::vector<graph::ValueId>& constants) {
  graph::Graph& graph = model_.graph;
  check_limit("the number of operations", std::ssize(graph.nodes()) + 1, kMaxNodes);
  Signal result{.network = this, .recurrent = is_recurrent(action)};
  std::vector<graph::ValueId> operands;
  for (const Signal& signal : signals) {
    operands.push_back(signal.id);
    result.reach = std::max(result.reach, signal.reach);
    result.recurrent |= signal.recurrent;
  }
  operands.insert(operands.end(), constants.begin(), constants.end());

  std::string name = layer_name_.empty() ? text("node ", graph.nodes().size()) : layer_name_;
  result.id = graph.add_node(std::move(name), action, std::move(operands)).front();
  result.channels = graph.value(result.id).type.shape[1];
  const std::int64_t kept = frames_kept(graph.nodes().back());
  result.reach += kept;
  checked(result);
  check_limit("the number of past samples that convolutions keep",
              history_ += kept * signals.front().channels, kMaxHistory);
  return result;
}

ModelFile Network::finish(const Signal& output) const {
  ModelFile model = model_;
  model.graph.add_output(output.id);
  if (!output.recurrent) model.receptive_field = output.reach + 1;
  return model;
}

std::int64_t settling_frames(const Signal& signal, double sample_rate) {
  return signal.reach + (signal.recurrent ? std::llround(sample_rate / 2) : 0);
}

}  // namespace taper::formats
