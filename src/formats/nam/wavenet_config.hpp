#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "formats/json.hpp"
#include "formats/nam/activation.hpp"
#include "formats/nam/weights.hpp"

namespace taper::formats::nam {

enum class Gating : std::uint8_t { none, gated, blended };

/// Where a FiLM stands in a layer, in the order of their weights.
enum FilmSite : std::uint8_t {
  kBeforeConv,
  kAfterConv,
  kBeforeMixin,
  kAfterMixin,
  kBeforeActivation,
  kAfterActivation,
  kAfterResidual1x1,
  kAfterHead1x1,
  kFilmSites,
};

struct FilmConfig {
  bool shift = true;
  std::int64_t groups = 1;
};

struct LayerConfig {
  std::int64_t taps = 1;
  std::int64_t dilation = 1;
  Gating gating = Gating::none;
  Activation activation{};
  Activation gate_activation{};
};

/// One entry of a WaveNet's "layers": a stack of layers on one residual path.
struct ArrayConfig {
  Width input;
  Width condition;
  Width channels;    ///< Of the residual path.
  Width bottleneck;  ///< After the activation.
  Width skip;        ///< Of the sum of the layers' outputs, which the head reads.
  std::int64_t conv_groups = 1;
  std::int64_t mixin_groups = 1;
  /// The groups of the two optional 1x1 convolutions.
  std::optional<std::int64_t> residual_1x1;
  std::optional<std::int64_t> head_1x1;
  std::array<std::optional<FilmConfig>, kFilmSites> films;
  std::vector<LayerConfig> layers;
  ConvSettings head;
};

/// The arrays slimmed to `size`, checked against each other and the signals that they read.
std::vector<ArrayConfig> read_arrays(const Json& list, std::int64_t input_channels,
                                     std::int64_t condition_channels, double size);

}  // namespace taper::formats::nam
