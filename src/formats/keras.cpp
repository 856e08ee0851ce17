#include <algorithm>
#include <array>
#include <cmath>

#include "formats/keras_layers.hpp"
#include "formats/layers.hpp"
#include "formats/messages.hpp"
#include "formats/readers.hpp"

namespace taper::formats {
namespace {

// What AIDA-X's plug-ins do.
constexpr double kAidaxRate = 48000;
constexpr std::int64_t kAidaxPrewarmFrames = 2048;
constexpr double kMuteDb = -90;

bool is_aidax(const Json& file) {
  constexpr std::array kKeys = {"in_skip",  "in_gain",    "out_gain",
                                "metadata", "samplerate", "input_batch"};
  return std::ranges::any_of(kKeys, [&](const char* key) { return file.find(key).has_value(); });
}

double gain_factor(const Json& file, std::string_view key) {
  const double decibels = file.number_or(key, 0);
  return decibels <= kMuteDb ? 0 : std::pow(10, decibels / 20);
}

Signal all_layers(Signal x, const Json& file) {
  const std::vector<Json> layers = file["layers"].items();
  if (layers.empty()) file["layers"].refuse("is empty");
  for (std::size_t index = 0; index < layers.size(); ++index) {
    constexpr std::size_t kLongestType = 32;
    const std::string type = printable(layers[index]["type"].string().substr(0, kLongestType));
    x = x.network->layer(text("layer ", index, " (", type, ')'),
                         [&] { return keras_layer(x, layers[index]); });
  }
  return x;
}

/// The first input is the audio, to which the gains and the skip path belong.
Signal with_gains_and_skip(Signal input, const Json& file) {
  Network& network = *input.network;
  if (const double gain = gain_factor(file, "in_gain"); gain != 1) {
    input = network.layer("in_gain", [&] {
      const Signal audio = scaled(narrow(input, 0, 1), gain);
      return input.channels == 1 ? audio : concat({audio, narrow(input, 1, input.channels - 1)});
    });
  }
  Signal y = all_layers(input, file);
  if (file.boolean_or("in_skip", false)) {
    y = network.layer("in_skip", [&] { return y + narrow(input, 0, 1); });
  }
  if (const double gain = gain_factor(file, "out_gain"); gain != 1) {
    y = network.layer("out_gain", [&] { return scaled(y, gain); });
  }
  return y;
}

/// Older files have their metadata at the top level.
std::optional<Json> find_metadata(const Json& file, std::string_view key) {
  const std::optional<Json> metadata = file.find("metadata");
  const std::optional<Json> value = metadata ? metadata->find(key) : std::nullopt;
  return value ? value : file.find(key);
}

}  // namespace

ModelFile read_keras(const Json& file) {
  Network network;
  const Signal input = network.input(keras_width(file["in_shape"]));
  ModelFile model = network.finish(with_gains_and_skip(input, file));
  model.format = "RTNeural";
  if (!is_aidax(file)) return model;

  model.format = "AIDA-X";
  // Past three inputs it is some other model that merely carries metadata.
  model.knobs = input.channels <= 3 ? static_cast<int>(input.channels) - 1 : 0;
  model.prewarm_frames = kAidaxPrewarmFrames;
  const std::optional<Json> rate = find_metadata(file, "samplerate");
  model.set_rate(rate ? std::optional(sample_rate_of(*rate)) : std::nullopt, kAidaxRate);
  if (const std::optional<Json> name = find_metadata(file, "name"); name && name->is_string()) {
    model.name = name->string();
  }
  return model;
}

}  // namespace taper::formats
