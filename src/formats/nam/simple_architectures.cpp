#include <algorithm>
#include <utility>

#include "formats/limits.hpp"
#include "formats/messages.hpp"
#include "formats/nam/activation.hpp"
#include "formats/nam/architectures.hpp"
#include "formats/rearrange.hpp"

namespace taper::formats::nam {
namespace {

std::int64_t output_channels(const Source& source) {
  return source.config.count_or_one("out_channels", kMaxChannels);
}

Signal read_head(Source& source, const Signal& x) {
  return source.layer("head (dense)", [&] {
    return source.weights.take_conv({.in = x.channels, .out = output_channels(source)})(x);
  });
}

Signal read_lstm_layer(Weights& weights, const Signal& x, std::int64_t hidden) {
  // Each row holds the input's columns, then the state's.
  const Array both = weights.take({4 * hidden, x.channels + hidden});
  const Layout state_columns{
      .shape = {4 * hidden, hidden}, .strides = {x.channels + hidden, 1}, .offset = x.channels};
  return lstm(x, {.weight_ih = cropped(both, {4 * hidden, x.channels}),
                  .weight_hh = rearranged(both, state_columns),
                  .bias_ih = weights.take({4 * hidden}),
                  .initial_hidden = weights.take({hidden}),
                  .initial_cell = weights.take({hidden})});
}

}  // namespace

Signal read_linear(Source& source) {
  return source.layer("filter (conv1d)", [&] {
    const std::int64_t taps = source.config["receptive_field"].integer(1, kMaxReceptiveField);
    // This architecture alone stores the newest sample's tap first.
    WeightAndBias weights{flipped(source.weights.take({1, 1, taps}))};
    if (source.config["bias"].boolean()) weights.bias = source.weights.take({1});

    const std::int64_t outputs = output_channels(source);
    const Signal x = narrow(source.input, 0, std::min(source.input.channels, outputs));
    // Several channels share the taps, as the features of a conv2d do.
    if (x.channels > 1) weights.weight.shape.push_back(1);
    std::vector parts{x.channels > 1 ? conv2d(x, std::move(weights), {})
                                     : conv1d(x, std::move(weights))};
    if (outputs > x.channels) {
      parts.resize(static_cast<std::size_t>(1 + outputs - x.channels), scaled(narrow(x, 0, 1), 0));
    }
    return concat(parts);
  });
}

Signal read_lstm(Source& source) {
  const std::int64_t hidden = source.config["hidden_size"].integer(1, kMaxChannels);
  const std::int64_t count = source.config["num_layers"].integer(1, kMaxNodes);
  Signal x = source.input;
  for (std::int64_t index = 0; index < count; ++index) {
    x = source.layer(text("layer ", index, " (lstm)"),
                     [&] { return read_lstm_layer(source.weights, x, hidden); });
  }
  return read_head(source, x);
}

Signal read_convnet(Source& source) {
  const Json& config = source.config;
  Weights& weights = source.weights;
  const std::int64_t channels = config["channels"].integer(1, kMaxChannels);
  const std::int64_t groups = config.count_or_one("groups", kMaxChannels);
  const bool normalised = config["batchnorm"].boolean();
  const Activation activation = read_activation(config["activation"], channels);
  const std::vector<Json> dilations = config["dilations"].items();
  if (dilations.empty()) config["dilations"].refuse("is empty");

  Signal x = source.input;
  for (std::size_t index = 0; index < dilations.size(); ++index) {
    x = source.layer(text("block ", index, " (conv1d)"), [&] {
      const Signal y =
          weights.take_conv({.in = x.channels,
                             .out = channels,
                             .taps = 2,
                             .dilation = dilations[index].integer(1, kMaxReceptiveField),
                             .groups = groups,
                             .bias = !normalised})(x);
      if (!normalised) return activation(y);
      return activation(batch_norm(y, {.mean = weights.take({channels}),
                                       .variance = weights.take({channels}),
                                       .gamma = weights.take({channels}),
                                       .beta = weights.take({channels}),
                                       .epsilon = weights.take_number()}));
    });
  }
  return read_head(source, x);
}

}  // namespace taper::formats::nam
