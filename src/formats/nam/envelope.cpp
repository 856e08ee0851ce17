#include <charconv>

#include "formats/limits.hpp"
#include "formats/messages.hpp"
#include "formats/nam/architectures.hpp"
#include "formats/readers.hpp"

namespace taper::formats {
namespace nam {
namespace {

// Files before version 0.5.2 state no rate, and players take this one.
constexpr double kUsualRate = 48000;
constexpr std::string_view kContainer = "SlimmableContainer";

struct Metadata {
  std::string_view name;
  std::optional<double> loudness_db;
  std::optional<double> input_level_dbu;
  std::optional<double> output_level_dbu;
};

struct Model {
  Signal output{};
  std::string architecture{};
  std::optional<double> sample_rate{};
  bool slimmable = false;
  Metadata metadata{};
};

void check_version(const Json& version) {
  const std::string_view digits = version.string();
  const char* end = digits.data() + digits.size();
  int minor = 0;
  const bool is_known = digits.starts_with("0.") &&
                        std::from_chars(digits.data() + 2, end, minor).ec == std::errc() &&
                        minor >= 5 && minor <= 7;
  if (!is_known) version.refuse("is ", excerpt(digits), "; Taper reads versions 0.5 to 0.7");
}

/// Fills what `metadata` still lacks.
void complete(Metadata& metadata, const Json& fields) {
  const auto fill = [&](std::optional<double>& level, std::string_view key) {
    if (const std::optional<Json> value = fields.find(key); value && !level)
      level = value->number();
  };
  fill(metadata.loudness_db, "loudness");
  fill(metadata.input_level_dbu, "input_level_dbu");
  fill(metadata.output_level_dbu, "output_level_dbu");
  if (const std::optional<Json> name = fields.find("name"); name && name->is_string()) {
    metadata.name = name->string();  // A container's name is the one that its user knows.
  }
}

/// Sets `rate` if it is unknown; the parts of one file cannot run at different rates.
void merge_rate(std::optional<double>& rate, std::optional<double> other, const Json& part) {
  if (rate && other && *rate != *other) {
    part.refuse("has a sample rate of ", *other, " Hz, but the rest has ", *rate, " Hz");
  }
  if (!rate) rate = other;
}

std::vector<Json> submodels(const Json& config) {
  std::vector<Json> entries = config["submodels"].items();
  if (entries.empty()) config["submodels"].refuse("is empty");
  return entries;
}

/// All the inputs, and the first ones among them that are audio.
struct Inputs {
  std::int64_t all = 1;
  std::int64_t audio = 1;
};

Inputs inputs_of(const Json& file) {
  const Json config = file["config"];
  const std::string_view architecture = file["architecture"].string();
  if (architecture == kContainer) return inputs_of(submodels(config).back()["model"]);
  const std::int64_t audio = config.count_or_one("in_channels", kMaxChannels);
  return {architecture == "LSTM" ? config["input_size"].integer(audio, kMaxChannels) : audio,
          audio};
}

class Reader {
 public:
  explicit Reader(const ReadOptions& options) : size_(options.size) {}

  Model read(const Json& file, const Signal& input, const std::string& prefix) {
    check_version(file["version"]);
    Model model;
    // NAM's engine gives -1 for a rate that it does not know, and tools write that back.
    const std::optional<Json> rate = file.find("sample_rate");
    if (rate && (rate->is_string() || rate->number() != -1))
      model.sample_rate = sample_rate_of(*rate);
    model.architecture = file["architecture"].string();
    if (model.architecture == kContainer) {
      read_container(file["config"], input, prefix, model);
    } else {
      read_network(file, input, prefix, model);
    }
    if (const std::optional<Json> fields = file.find("metadata")) complete(model.metadata, *fields);
    return model;
  }

 private:
  void read_network(const Json& file, const Signal& input, const std::string& prefix,
                    Model& model) {
    if (const std::int64_t count = inputs_of(file).all; count != input.channels) {
      file.refuse("has ", counted(count, "input"), ", but the rest has ", input.channels);
    }
    Source source{file["config"], Weights(file["weights"]), input, prefix};
    if (model.architecture == "Linear") {
      model.output = read_linear(source);
    } else if (model.architecture == "LSTM") {
      model.output = read_lstm(source);
    } else if (model.architecture == "ConvNet") {
      model.output = read_convnet(source);
    } else if (model.architecture == "WaveNet") {
      Model condition{.output = input};
      if (const std::optional<Json> nested = source.config.find("condition_dsp")) {
        condition = read(*nested, input, prefix + "condition ");
        merge_rate(model.sample_rate, condition.sample_rate, *nested);
      }
      model.output = read_wavenet(source, condition.output, size_);
      model.slimmable = condition.slimmable || is_slimmable_wavenet(source.config);
    } else {
      file["architecture"].refuse("must be Linear, LSTM, ConvNet, WaveNet or ", kContainer,
                                  ", but is ", excerpt(model.architecture));
    }
    source.weights.require_all_taken();
  }

  void read_container(const Json& config, const Signal& input, const std::string& prefix,
                      Model& model) {
    const std::vector<Json> entries = submodels(config);
    std::optional<Model> chosen;
    double previous = 0;
    for (std::size_t index = 0; index < entries.size(); ++index) {
      const Json limit = entries[index]["max_value"];
      const bool is_last = index + 1 == entries.size();
      if (index > 0 && limit.number() <= previous) limit.refuse("must be above the one before it");
      if (is_last && limit.number() < 1) limit.refuse("must be at least 1, as it is the last");
      previous = limit.number();

      const bool is_chosen = !chosen && (size_ < limit.number() || is_last);
      const Json file = entries[index]["model"];
      Model part = read(file, is_chosen ? input : discarded_.input(input.channels),
                        text(prefix, "submodel ", index, ' '));
      merge_rate(model.sample_rate, part.sample_rate, file);
      if (is_chosen) chosen = std::move(part);
    }
    model.output = chosen->output;
    model.metadata = chosen->metadata;
    model.architecture = chosen->architecture + ", from a container";
    model.slimmable = true;
  }

  double size_;
  /// Submodels that are not chosen are read too, so that a damaged file is refused at any size.
  Network discarded_;
};

}  // namespace
}  // namespace nam

ModelFile read_nam(const Json& file, const ReadOptions& options) {
  // First, because a later version may lay out everything else differently.
  nam::check_version(file["version"]);
  const nam::Inputs inputs = nam::inputs_of(file);
  Network network;
  const nam::Model read = nam::Reader(options).read(file, network.input(inputs.all), "");

  ModelFile model = network.finish(read.output);
  model.format = "NAM " + read.architecture;
  model.knobs = static_cast<int>(inputs.all - inputs.audio);
  model.set_rate(read.sample_rate, nam::kUsualRate);
  // A filter is settled from the start, and running silence through a long one would take seconds.
  // One frame tells a resampler its offset.
  const bool is_filter = read.architecture.starts_with("Linear");
  model.prewarm_frames = is_filter ? 1 : settling_frames(read.output, *model.sample_rate);
  model.slimmable = read.slimmable;
  model.name = read.metadata.name;
  model.loudness_db = read.metadata.loudness_db;
  model.input_level_dbu = read.metadata.input_level_dbu;
  model.output_level_dbu = read.metadata.output_level_dbu;
  return model;
}

}  // namespace taper::formats
