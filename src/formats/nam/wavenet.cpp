#include <algorithm>
#include <utility>

#include "formats/limits.hpp"
#include "formats/nam/architectures.hpp"
#include "formats/nam/wavenet_config.hpp"

namespace taper::formats::nam {
namespace {

/// The two paths through a WaveNet.
struct Paths {
  Signal residual;
  std::optional<Signal> skip{};  ///< The sum that the next head reads.
};

class Layer {
 public:
  /// Takes the layer's weights.
  Layer(Weights& weights, const ArrayConfig& array, const LayerConfig& config,
        const Signal& condition)
      : config_(config), condition_(condition) {
    const Width inner = array.bottleneck.times(config.gating == Gating::none ? 1 : 2);
    conv_ = weights.take_conv({.in = array.channels,
                               .out = inner,
                               .taps = config.taps,
                               .dilation = config.dilation,
                               .groups = array.conv_groups});
    mixin_ = weights.take_conv(
        {.in = array.condition, .out = inner, .groups = array.mixin_groups, .bias = false});
    if (array.residual_1x1) {
      residual_1x1_ = weights.take_conv(
          {.in = array.bottleneck, .out = array.channels, .groups = *array.residual_1x1});
    }
    if (array.head_1x1) {
      head_1x1_ =
          weights.take_conv({.in = array.bottleneck, .out = array.skip, .groups = *array.head_1x1});
    }
    const std::array<Width, kFilmSites> modulated_widths = {
        array.channels,   inner,          array.condition, inner, inner,
        array.bottleneck, array.channels, array.skip};
    for (std::size_t site = 0; site < kFilmSites; ++site) {
      if (const std::optional<FilmConfig>& film = array.films[site]) {
        films_[site] = weights.take_conv({.in = array.condition,
                                          .out = modulated_widths[site].times(film->shift ? 2 : 1),
                                          .groups = film->groups});
      }
    }
    // NAM's own engine reads these weights in any layer, but uses them only in a blended one.
    if (config.gating != Gating::blended) films_[kAfterResidual1x1].reset();
  }

  void apply(Paths& paths) const {
    const Signal convolved = modulated(kAfterConv, conv_(modulated(kBeforeConv, paths.residual)));
    const Signal mixed = modulated(kAfterMixin, mixin_(modulated(kBeforeMixin, condition_)));
    const Signal output =
        modulated(kAfterActivation, activated(modulated(kBeforeActivation, convolved + mixed)));

    const Signal skipped = head_1x1_ ? modulated(kAfterHead1x1, (*head_1x1_)(output)) : output;
    paths.skip = paths.skip ? *paths.skip + skipped : skipped;
    if (residual_1x1_) {
      paths.residual = paths.residual + modulated(kAfterResidual1x1, (*residual_1x1_)(output));
    }
  }

 private:
  Signal modulated(FilmSite site, const Signal& x) const {
    return films_[site] ? film(x, (*films_[site])(condition_)) : x;
  }

  Signal activated(const Signal& z) const {
    if (config_.gating == Gating::none) return config_.activation(z);
    const Signal linear = half(z, 0);
    const Signal value = config_.activation(linear);
    const Signal gate = config_.gate_activation(half(z, 1));
    return config_.gating == Gating::gated ? value * gate : linear + gate * (value - linear);
  }

  const LayerConfig& config_;
  Signal condition_;
  Conv conv_;
  Conv mixin_;
  std::optional<Conv> residual_1x1_;
  std::optional<Conv> head_1x1_;
  std::array<std::optional<Conv>, kFilmSites> films_;
};

void read_array(Source& source, const ArrayConfig& array, std::string_view name,
                const Signal& condition, Paths& paths) {
  Weights& weights = source.weights;
  paths.residual = source.layer(text(name, " rechannel"), [&] {
    return weights.take_conv({.in = array.input, .out = array.channels, .bias = false})(
        paths.residual);
  });
  for (std::size_t index = 0; index < array.layers.size(); ++index) {
    const LayerConfig& config = array.layers[index];
    source.layer(
        text(name, " layer ", index, " (kernel ", config.taps, ", dilation ", config.dilation, ')'),
        [&] {
          Layer(weights, array, config, condition).apply(paths);
          return paths.residual;
        });
  }
  paths.skip =
      source.layer(text(name, " head"), [&] { return weights.take_conv(array.head)(*paths.skip); });
}

/// The convolutions that may follow the head scale. Their weights come before it.
std::vector<Conv> take_final_head(Weights& weights, const Json& head, std::int64_t channels) {
  const std::vector<Json> kernel_sizes = head["kernel_sizes"].items();
  if (kernel_sizes.empty()) head["kernel_sizes"].refuse("is empty");
  const std::int64_t inner = head["channels"].integer(1, kMaxChannels);
  const std::int64_t outputs = head["out_channels"].integer(1, kMaxChannels);
  std::vector<Conv> convs;
  for (const Json& taps : kernel_sizes) {
    const std::int64_t out = &taps == &kernel_sizes.back() ? outputs : inner;
    convs.push_back(weights.take_conv(
        {.in = channels, .out = out, .taps = taps.integer(1, kMaxReceptiveField)}));
    channels = out;
  }
  return convs;
}

Signal read_output(Source& source, const Signal& x) {
  const std::optional<Json> head = source.config.find("head");
  const std::vector<Conv> convs =
      head ? take_final_head(source.weights, *head, x.channels) : std::vector<Conv>();
  // The last weight is the scale that NAM's engine uses, whatever the config's head_scale says.
  x.network->count_parameters(1);
  Signal y = scaled(x, source.weights.take_number());
  Activation activation;
  std::int64_t activation_width = 0;
  for (const Conv& conv : convs) {
    if (std::exchange(activation_width, y.channels) != y.channels) {
      activation = read_activation((*head)["activation"], y.channels);
    }
    y = conv(activation(y));
  }
  return y;
}

}  // namespace

Signal read_wavenet(Source& source, const Signal& condition, double size) {
  const std::vector<ArrayConfig> arrays =
      read_arrays(source.config["layers"], source.input.channels, condition.channels, size);
  Paths paths{.residual = source.input};
  for (std::size_t index = 0; index < arrays.size(); ++index) {
    read_array(source, arrays[index], text("array ", index), condition, paths);
  }
  return source.layer("output", [&] { return read_output(source, *paths.skip); });
}

bool is_slimmable_wavenet(const Json& config) {
  return std::ranges::any_of(config["layers"].items(),
                             [](const Json& array) { return array.find("slimmable").has_value(); });
}

}  // namespace taper::formats::nam
