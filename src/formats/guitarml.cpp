#include <utility>

#include "formats/limits.hpp"
#include "formats/messages.hpp"
#include "formats/readers.hpp"
#include "formats/state_dict.hpp"

namespace taper::formats {
namespace {

// The files state no rate; this is the one at which GuitarML's plug-ins run them.
constexpr double kSampleRate = 44100;

Signal recurrent_layers(Signal x, const Json& settings, StateDictReader& tensors) {
  const std::string_view unit = settings["unit_type"].string();
  if (unit != "LSTM" && unit != "GRU") {
    settings["unit_type"].refuse("must be LSTM or GRU, but is ", excerpt(unit));
  }
  const bool is_lstm = unit == "LSTM";
  const std::int64_t hidden_size = settings["hidden_size"].integer(1, kMaxChannels);
  const std::int64_t count = settings.count_or_one("num_layers", kMaxNodes);
  for (std::int64_t index = 0; index < count; ++index) {
    x = x.network->layer(text("rec layer ", index, is_lstm ? " (lstm)" : " (gru)"), [&] {
      RecurrentWeights weights = tensors.recurrent("rec.", index);
      if (!weights.bias_ih) fail("the state_dict has no 'rec.bias_ih_l", index, "'");
      const Shape expected{(is_lstm ? 4 : 3) * hidden_size, hidden_size};
      if (weights.weight_hh.shape != expected) {
        fail("hidden_size ", hidden_size, " needs a weight_hh of shape ", expected, ", but it is ",
             weights.weight_hh.shape);
      }
      return is_lstm ? lstm(x, std::move(weights)) : gru(x, std::move(weights));
    });
  }
  return x;
}

Signal output_layer(const Signal& x, const Json& settings, StateDictReader& tensors) {
  WeightAndBias weights{tensors.get("lin.", "weight")};
  if (settings.boolean_or("bias_fl", true)) weights.bias = tensors.get("lin.", "bias");
  const Signal y = dense(x, std::move(weights));
  const std::int64_t declared = settings.count_or_one("output_size", kMaxChannels);
  if (y.channels != declared) {
    fail("output_size is ", declared, ", but the weight has ", counted(y.channels, "row"));
  }
  return y;
}

}  // namespace

ModelFile read_guitarml(const Json& file) {
  const Json settings = file["model_data"];
  if (const std::string_view kind = settings.string_or("model", "SimpleRNN"); kind != "SimpleRNN") {
    settings["model"].refuse("must be SimpleRNN, but is ", excerpt(kind));
  }
  StateDictReader tensors(named_arrays(file["state_dict"]));

  Network network;
  const Signal input = network.input(settings["input_size"].integer(1, kMaxChannels));
  const Signal hidden = recurrent_layers(input, settings, tensors);
  Signal y = network.layer("lin (dense)", [&] { return output_layer(hidden, settings, tensors); });
  tensors.require_all_used();

  const Json skip = settings["skip"];
  const std::int64_t skipped =
      skip.is_boolean() ? std::int64_t{skip.boolean()} : skip.integer(0, input.channels);
  if (skipped > 1 && skipped != y.channels) {
    skip.refuse("adds ", skipped, " inputs to ", counted(y.channels, "output"));
  }
  if (skipped > 0) y = network.layer("skip", [&] { return y + narrow(input, 0, skipped); });

  ModelFile model = network.finish(y);
  model.format = "GuitarML";
  model.knobs = static_cast<int>(input.channels - (skipped > 1 ? skipped : 1));
  model.set_rate(std::nullopt, kSampleRate);
  model.prewarm_frames = settling_frames(y, kSampleRate);
  return model;
}

}  // namespace taper::formats
