#include "formats/nam/wavenet_config.hpp"

#include <algorithm>

#include "formats/limits.hpp"
#include "formats/messages.hpp"

namespace taper::formats::nam {
namespace {

constexpr std::array<std::string_view, kFilmSites> kFilmKeys = {
    "conv_pre_film",       "conv_post_film",       "input_mixin_pre_film", "input_mixin_post_film",
    "activation_pre_film", "activation_post_film", "layer1x1_post_film",   "head1x1_post_film"};

std::int64_t width_of(const Json& value) { return value.integer(1, kMaxChannels); }
std::int64_t frames_of(const Json& value) { return value.integer(1, kMaxReceptiveField); }
std::int64_t groups_of(const Json& object) { return object.count_or_one("groups", kMaxChannels); }

/// Sets `field` of every layer from one value for all, or from a list of one a layer.
template <class Field, class Read>
void set_each(std::vector<LayerConfig>& layers, Field LayerConfig::* field, const Json& setting,
              const Read& read) {
  if (!setting.is_array()) {
    const Field value = read(setting);
    for (LayerConfig& layer : layers) layer.*field = value;
    return;
  }
  const std::vector<Json> items = setting.items();
  if (items.size() != layers.size()) {
    setting.refuse("has ", items.size(), " entries for ", counted(std::ssize(layers), "dilation"));
  }
  for (std::size_t i = 0; i < layers.size(); ++i) layers[i].*field = read(items[i]);
}

Gating gating_of(const Json& mode) {
  if (mode.string() == "none") return Gating::none;
  if (mode.string() == "gated") return Gating::gated;
  if (mode.string() == "blended") return Gating::blended;
  mode.refuse("must be none, gated or blended, but is ", excerpt(mode.string()));
}

std::vector<LayerConfig> read_layers(const Json& array, Width bottleneck) {
  const Json dilations = array["dilations"];
  std::vector<LayerConfig> layers(
      dilations.items().size(),
      {.gating = array.boolean_or("gated", false) ? Gating::gated : Gating::none,
       .gate_activation = activation_of(MapOp::sigmoid)});
  if (layers.empty()) dilations.refuse("is empty");
  set_each(layers, &LayerConfig::dilation, dilations, frames_of);

  const std::optional<Json> sizes = array.find("kernel_sizes");
  if (sizes && array.find("kernel_size")) array.refuse("has both kernel_size and kernel_sizes");
  set_each(layers, &LayerConfig::taps, sizes ? *sizes : array["kernel_size"], frames_of);
  set_each(layers, &LayerConfig::activation, array["activation"],
           [&](const Json& config) { return read_activation(config, bottleneck); });
  if (const std::optional<Json> mode = array.find("gating_mode")) {
    set_each(layers, &LayerConfig::gating, *mode, gating_of);
  }
  if (const std::optional<Json> secondary = array.find("secondary_activation")) {
    set_each(layers, &LayerConfig::gate_activation, *secondary, [&](const Json& config) {
      const bool is_unset = config.is_null() || (config.is_string() && config.string().empty());
      return is_unset ? activation_of(MapOp::sigmoid) : read_activation(config, bottleneck);
    });
  }
  return layers;
}

std::optional<FilmConfig> read_film(const std::optional<Json>& film) {
  if (!film) return std::nullopt;
  if (!film->is_object()) return film->boolean() ? std::optional(FilmConfig{}) : std::nullopt;
  if (!film->boolean_or("active", true)) return std::nullopt;
  return FilmConfig{.shift = film->boolean_or("shift", true), .groups = groups_of(*film)};
}

std::int64_t slimmed_channels(const Json& slimmable, std::int64_t channels, double size) {
  if (const Json method = slimmable["method"]; method.string() != "slice_channels_uniform") {
    method.refuse("must be slice_channels_uniform, but is ", excerpt(method.string()));
  }
  const auto chosen = [size](std::int64_t count) {
    return std::min(static_cast<std::int64_t>(size * static_cast<double>(count)), count - 1);
  };
  const std::optional<Json> settings = slimmable.find("kwargs");
  const std::optional<Json> list = settings ? settings->find("allowed_channels") : std::nullopt;
  if (!list) return chosen(channels) + 1;

  std::vector<std::int64_t> allowed;
  for (const Json& item : list->items()) allowed.push_back(width_of(item));
  if (allowed.empty() || allowed.back() != channels || !std::ranges::is_sorted(allowed)) {
    list->refuse("must rise to the array's ", counted(channels, "channel"));
  }
  return allowed[static_cast<std::size_t>(chosen(std::ssize(allowed)))];
}

ConvSettings read_head(const Json& array, Width skip) {
  const std::optional<Json> head = array.find("head");
  if (!head) {
    return {.in = skip, .out = width_of(array["head_size"]), .bias = array["head_bias"].boolean()};
  }
  return {.in = skip,
          .out = width_of((*head)["out_channels"]),
          .taps = frames_of((*head)["kernel_size"]),
          .dilation = head->count_or_one("head_dilation", kMaxReceptiveField),
          .bias = (*head)["bias"].boolean()};
}

ArrayConfig read_array(const Json& array, double size) {
  ArrayConfig config;
  config.channels = width_of(array["channels"]);
  if (const std::optional<Json> slimmable = array.find("slimmable")) {
    config.channels.kept = slimmed_channels(*slimmable, config.channels.stored, size);
  }
  const std::int64_t bottleneck = width_of(array.find("bottleneck").value_or(array["channels"]));
  config.bottleneck = {bottleneck, std::max<std::int64_t>(1, bottleneck * config.channels.kept /
                                                                 config.channels.stored)};
  config.conv_groups = array.count_or_one("groups_input", kMaxChannels);
  config.mixin_groups = array.count_or_one("groups_input_mixin", kMaxChannels);

  const std::optional<Json> residual = array.find("layer1x1");
  if (!residual || residual->boolean_or("active", true)) {
    config.residual_1x1 = residual ? groups_of(*residual) : 1;
  } else if (bottleneck != config.channels.stored) {
    array.refuse("has no layer1x1, so its bottleneck must equal its channels");
  }
  config.skip = config.bottleneck;
  if (const auto head = array.find("head1x1"); head && head->boolean_or("active", false)) {
    config.head_1x1 = groups_of(*head);
    config.skip = width_of((*head)["out_channels"]);
  }

  for (std::size_t site = 0; site < kFilmSites; ++site) {
    config.films[site] = read_film(array.find(kFilmKeys[site]));
  }
  if (!config.residual_1x1) config.films[kAfterResidual1x1].reset();
  if (!config.head_1x1) config.films[kAfterHead1x1].reset();
  config.layers = read_layers(array, config.bottleneck);
  config.head = read_head(array, config.skip);
  return config;
}

void require_width(const Json& declared, std::int64_t actual, std::string_view source) {
  if (width_of(declared) == actual) return;
  declared.refuse("is ", width_of(declared), ", but ", source, " has ", counted(actual, "channel"));
}

}  // namespace

std::vector<ArrayConfig> read_arrays(const Json& list, std::int64_t input_channels,
                                     std::int64_t condition_channels, double size) {
  std::vector<ArrayConfig> arrays;
  std::int64_t layers = 0;
  for (const Json& entry : list.items()) {
    ArrayConfig array = read_array(entry, size);
    layers += std::ssize(array.layers);
    if (layers > kMaxNodes) list.refuse("has more than the limit of ", kMaxNodes, " layers");
    array.condition = condition_channels;
    array.input = arrays.empty() ? input_channels : arrays.back().channels;
    require_width(entry["condition_size"], condition_channels, "the condition");
    require_width(entry["input_size"], array.input.stored, "its input");
    if (!arrays.empty()) {
      Width& previous_head = arrays.back().head.out;
      if (previous_head.stored != array.skip.stored) {
        entry.refuse("sums ", counted(array.skip.stored, "channel"),
                     " for its head, but the head before it has ", previous_head.stored);
      }
      previous_head = array.skip;
    }
    arrays.push_back(std::move(array));
  }
  if (arrays.empty()) list.refuse("is empty");
  return arrays;
}

}  // namespace taper::formats::nam
