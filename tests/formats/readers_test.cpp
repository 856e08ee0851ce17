// GuitarML, RTNeural and AIDA-X files, against their equations written out for one unit.

#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "base/fail.hpp"
#include "formats/model_file.hpp"
#include "tests/formats/model_text.hpp"

namespace taper::test {
namespace {

constexpr double kExact = 1e-12;

using Gates = std::array<double, 3>;

/// Gates are r, z, n; `input` is already weighted, with its bias.
double gru_step(double hidden, const Gates& input, const Gates& weight, const Gates& bias) {
  const auto fed_back = [&](int gate) { return weight[gate] * hidden + bias[gate]; };
  const double reset = sigmoid(input[0] + fed_back(0));
  const double update = sigmoid(input[1] + fed_back(1));
  return (1 - update) * std::tanh(input[2] + reset * fed_back(2)) + update * hidden;
}

TEST(GuitarMl, ReadsBothLayersAKnobAndTheSkipPath) {
  const Samples input = noise(20);
  constexpr double kKnob = 0.5;
  Samples expected;
  double first = 0;
  double second = 0;
  for (const double x : input) {
    first = gru_step(
        first,
        {0.1 * x + 0.2 * kKnob + 0.15, 0.3 * x - 0.4 * kKnob + 0.25, 0.5 * x + 0.6 * kKnob + 0.35},
        {0.7, -0.8, 0.9}, {-0.45, 0.55, 0.65});
    second = gru_step(second, {1.1 * first, -1.2 * first + 0.1, 1.3 * first + 0.2},
                      {0.2, 0.4, -0.6}, {0.3, 0.4, 0.5});
    expected.push_back(2 * second + 0.125 + x);
  }
  const stream::Model model = load_f64(small_guitarml());
  EXPECT_EQ(model.knobs(), 1);
  EXPECT_EQ(model.sample_rate(), 44100);
  EXPECT_TRUE(all_near(processed(model, input), expected, kExact));

  std::string bare =
      replaced(small_guitarml(), R"("skip": 1, "bias_fl": true)", R"("skip": 0, "bias_fl": false)");
  bare = replaced(bare, R"(, "lin.bias": [0.125])", "");
  for (std::size_t i = 0; i < input.size(); ++i) expected[i] -= 0.125 + input[i];
  EXPECT_TRUE(all_near(processed(load_f64(bare), input), expected, kExact));
}

TEST(Keras, EveryLayerFollowsItsEquation) {
  const Samples input = noise(20);
  const auto front = [&](int t, int channel) {
    return t < 0 ? 0 : std::tanh((1 + channel) * input[t] + 3 + channel);
  };
  Samples expected;
  double gru = 0;
  double hidden = 0;
  double cell = 0;
  for (int t = 0; t < std::ssize(input); ++t) {
    const double left = (0.1 * front(t - 3, 0) + 0.3 * front(t, 0) + 0.5) / std::sqrt(2.01);
    const double right = (0.2 * front(t - 3, 1) + 0.4 * front(t, 1) + 0.6 - 1) / std::sqrt(5.01);
    const double x = left - (right > 0 ? right : 0.25 * right);
    gru = gru_step(gru, {2 * x + 0.8, x + 0.7, 3 * x + 0.9}, {5, 4, 6}, {1, 1, 1});
    cell = sigmoid(2 * gru + 6 * hidden + 1) * cell +
           sigmoid(gru + 5 * hidden) * std::tanh(3 * gru + 7 * hidden);
    hidden = sigmoid(4 * gru + 8 * hidden + 1) * std::tanh(cell);
    expected.push_back(hidden);
  }
  EXPECT_TRUE(all_near(processed(load_f64(small_keras()), input), expected, kExact));
}

TEST(Keras, ActivationsFollowTheirDefinitions) {
  const auto output = [](std::string_view name, const Samples& frame) {
    const std::string layer =
        text(R"({"type": "activation", "shape": [2], "weights": [], "activation": ")", name, "\"}");
    return processed(stream::Model::from_memory(keras_file(2, layer)), frame);
  };
  EXPECT_TRUE(all_near(output("relu", {-1, 2}), {0, 2}, 0));
  EXPECT_TRUE(all_near(output("linear", {-1, 2}), {-1, 2}, 0));
  EXPECT_TRUE(all_near(output("elu", {-1, 2}), {std::expm1(-1), 2}, 1e-6));
  EXPECT_TRUE(all_near(output("sigmoid", {-1, 2}), {sigmoid(-1), sigmoid(2)}, 1e-6));
  EXPECT_TRUE(all_near(output("softmax", {-1, 2}), {sigmoid(-3), sigmoid(3)}, 1e-6));
  EXPECT_TRUE(all_near(output("softmax", {1000, 1000}), {0.5, 0.5}, 1e-6));
}

TEST(Keras, SamePaddingPutsTheOddZeroAfterTheFeatures) {
  const std::string file = keras_file(3, R"({"type": "conv2d", "shape": [null, null, 3, 1],
    "kernel_size_time": 1, "kernel_size_feature": 4, "dilation": 1, "strides": 1, "padding": "same",
    "num_filters_in": 1, "num_features_in": 3, "num_filters_out": 1,
    "weights": [[[[[1000]], [[100]], [[10]], [[1]]]], [0]]})");
  EXPECT_TRUE(all_near(processed(load_f64(file), {1, 2, 3}), {123, 1230, 2300}, kExact));
}

TEST(Keras, PlainFileHasNoKnobsRateOrPrewarm) {
  const formats::ModelFile file = formats::parse_model(small_keras(), "model");
  EXPECT_EQ(file.format, "RTNeural");
  EXPECT_EQ(file.knobs, 0);
  EXPECT_EQ(file.sample_rate, std::nullopt);
  EXPECT_EQ(file.prewarm_frames, 0);
  EXPECT_EQ(file.parameters, 4 + 6 + 4 + 1 + 3 + 12 + 12);
}

TEST(AidaX, SkipPathAloneGivesTheInput) {
  const std::string file = keras_file(1, R"(
    {"type": "lstm", "activation": "", "shape": [null, null, 1],
     "weights": [[[0, 0, 0, 0]], [[0, 0, 0, 0]], [0, 0, 0, 0]]},
    {"type": "dense", "activation": "", "shape": [null, null, 1], "weights": [[[0]], [0]]})",
                                      R"("in_skip": 1,)");
  EXPECT_TRUE(all_near(processed(stream::Model::from_memory(file), noise(50)), noise(50), 0));
}

std::string aidax_mixer(std::string_view extra) {
  return keras_file(2, R"({"type": "dense", "shape": [1], "weights": [[[3], [4]]]})", extra);
}

TEST(AidaX, GainsScaleTheAudioAndItsSkipPathButNotTheKnob) {
  const auto output = [](std::string_view extra) {
    return processed(load_f64(aidax_mixer(extra)), {1});
  };
  EXPECT_TRUE(all_near(output(R"("in_skip": 1, "in_gain": 20, "out_gain": -40,)"),
                       {0.01 * (3 * 10 + 4 * 0.5 + 10)}, kExact));
  EXPECT_TRUE(all_near(output(R"("in_gain": -90,)"), {4 * 0.5}, kExact));
}

TEST(AidaX, RateIsANumberOrAStringInEitherPlace) {
  const auto rate = [](std::string_view extra) {
    return load_f64(aidax_mixer(extra)).sample_rate();
  };
  EXPECT_EQ(rate(R"("metadata": {"samplerate": "44100"}, "samplerate": 96000,)"), 44100);
  EXPECT_EQ(rate(R"("metadata": {}, "samplerate": 96000.0,)"), 96000);
  EXPECT_EQ(rate(R"("samplerate": "88200.0",)"), 88200);
  EXPECT_EQ(rate(R"("in_skip": 0,)"), 48000);
}

TEST(ModelText, GivesTheSameOutputHoweverItWasSaved) {
  const std::string file = small_keras();
  const Samples expected = processed(load_f64(file), noise(20));
  for (const std::string& saved :
       {"\xef\xbb\xbf" + file, "\r\n\t" + replaced(file, "\n", "\r\n") + "\r\n",
        replaced(file, R"("dilation": [3], "groups": 2)", R"("groups": 2.0, "dilation": 3e0)"),
        replaced(file, "{", R"({"notes": {"caf\u00e9": [[], {}, null, "\ud83c\udfb8"]},)")}) {
    EXPECT_TRUE(all_near(processed(load_f64(saved), noise(20)), expected, 0)) << saved;
  }
}

}  // namespace
}  // namespace taper::test
