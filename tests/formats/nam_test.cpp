// NAM's architectures, against their equations written out for one or two channels.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/fail.hpp"
#include "formats/model_file.hpp"
#include "tests/formats/model_text.hpp"

namespace taper::test {
namespace {

constexpr double kExact = 1e-12;
constexpr int kFrames = 40;

using Sequence = std::function<double(int)>;

/// Zero before the first frame.
Sequence causal(const Sequence& sequence) {
  return [sequence](int t) { return t < 0 ? 0 : sequence(t); };
}

double x(int t) {
  static const Samples samples = noise(kFrames);
  return t < 0 ? 0 : 4 * samples[t];
}

Samples sampled(const Sequence& sequence) {
  Samples values;
  for (int t = 0; t < kFrames; ++t) values.push_back(sequence(t));
  return values;
}

testing::AssertionResult computes(const std::string& file, const Sequence& expected,
                                  double size = 1) {
  const stream::Model model = load_f64(file, size);
  for (const std::size_t block : {1U, 2U}) {
    auto result = all_near(processed(model, sampled(x), block), sampled(expected), kExact);
    if (!result) return result;
  }
  return all_near(processed(model, sampled(x), kFrames), sampled(expected), kExact);
}

/// One array with one layer of dilation 2, whose other keys are `array`.
std::string wavenet(std::string_view array, const Samples& weights, std::string_view top = "") {
  return nam_file("WaveNet",
                  text(top, R"("head_scale": 99, "layers": [{"input_size": 1, "condition_size": 1,
                    "head_size": 1, "head_bias": false, "dilations": [2], )",
                       array, "}]"),
                  weights);
}

TEST(NamLinear, FirstTapIsTheNewestSample) {
  EXPECT_TRUE(computes(nam_file("Linear", R"("receptive_field": 3, "bias": true)", {1, 2, 3, 4}),
                       [](int t) { return x(t) + 2 * x(t - 1) + 3 * x(t - 2) + 4; }));
}

TEST(NamLinear, PrewarmDoesNotGrowWithTheTaps) {
  const std::string file = nam_file("Linear", R"("receptive_field": 99, "bias": true)", noise(100));
  EXPECT_EQ(formats::parse_model(file, "model").prewarm_frames, 1);
}

TEST(NamLinear, ChannelsShareTheTapsAndSurplusOutputsAreSilent) {
  const std::string file = nam_file(
      "Linear", R"("receptive_field": 2, "bias": true, "in_channels": 2, "out_channels": 3)",
      {1, 10, 0.5});
  EXPECT_TRUE(all_near(processed(load_f64(file), {1, 2, 3, 4}), {1.5, 2.5, 0, 13.5, 24.5, 0}, 0));
}

TEST(NamLstm, StartsFromTheStoredState) {
  const std::string file = nam_file("LSTM", R"("num_layers": 1, "input_size": 1, "hidden_size": 1)",
                                    {1, 2, 3, 4, 5, 6, 7, 8, 0.1, 0.2, 0.3, 0.4, 0.5, -0.25, 2, 1});
  double hidden = 0.5;
  double cell = -0.25;
  const Samples expected = sampled([&](int t) {
    cell = sigmoid(3 * x(t) + 4 * hidden + 0.2) * cell +
           sigmoid(x(t) + 2 * hidden + 0.1) * std::tanh(5 * x(t) + 6 * hidden + 0.3);
    hidden = sigmoid(7 * x(t) + 8 * hidden + 0.4) * std::tanh(cell);
    return 2 * hidden + 1;
  });
  EXPECT_TRUE(computes(file, [&](int t) { return expected[t]; }));
  EXPECT_EQ(formats::parse_model(file, "model").prewarm_frames, 24000);
}

TEST(NamConvNet, BlocksHaveABiasOrABatchNorm) {
  const std::string config = R"("channels": 1, "dilations": [1, 3], "activation": "Tanh", )";
  const Sequence first = causal([](int t) { return std::tanh(x(t - 1) + 2 * x(t) + 3); });
  EXPECT_TRUE(computes(
      nam_file("ConvNet", config + R"("batchnorm": false)", {1, 2, 3, 0.4, 0.5, 0.6, 7, 8}),
      [&](int t) { return 7 * std::tanh(0.4 * first(t - 3) + 0.5 * first(t) + 0.6) + 8; }));

  const Sequence normalised =
      causal([](int t) { return std::tanh(0.5 * (x(t - 1) + 2 * x(t) - 3) / 2 + 0.25); });
  EXPECT_TRUE(computes(
      nam_file("ConvNet", config + R"("batchnorm": true)",
               {1, 2, 3, 3.5, 0.5, 0.25, 0.5, /* second block */ 1, -1, 0, 1, 1, 0, 0, 7, 8}),
      [&](int t) { return 7 * std::tanh(normalised(t - 3) - normalised(t)) + 8; }));
}

double fast_tanh(double v) {
  const double m = std::abs(v);
  return v * (2.45550750702956 * (1 + m) + (0.893229853513558 + 0.821226666969744 * m) * m * m) /
         (2.44506634652299 + (2.44506634652299 + m * m) * std::abs(v + 0.814642734961073 * v * m));
}

TEST(NamActivations, FollowTheirDefinitions) {
  const std::vector<std::pair<std::string, std::function<double(double)>>> activations = {
      {R"("Sigmoid")", sigmoid},
      {R"("Fasttanh")", fast_tanh},
      {R"("ReLU")", [](double v) { return std::max(v, 0.0); }},
      {R"({"type": "SiLU"})", [](double v) { return v * sigmoid(v); }},
      {R"("Hardswish")", [](double v) { return v * std::clamp(v + 3, 0.0, 6.0) / 6; }},
      {R"("Softsign")", [](double v) { return v / (1 + std::abs(v)); }},
      {R"("Hardtanh")", [](double v) { return std::clamp(v, -1.0, 1.0); }},
      {R"("LeakyReLU")", [](double v) { return v > 0 ? v : 0.01 * v; }},
      {R"({"type": "PReLU", "negative_slope": 2})", [](double v) { return v > 0 ? v : 2 * v; }},
      {R"({"type": "PReLU", "negative_slopes": [3]})", [](double v) { return v > 0 ? v : 3 * v; }},
      {R"({"type": "LeakyHardTanh", "min_val": -2, "max_slope": 0.5})", [](double v) {
         if (v < -2) return -2 + 0.01 * (v + 2);
         return v > 1 ? 1 + 0.5 * (v - 1) : v;
       }}};
  for (const auto& activation : activations) {
    const std::string config =
        R"("channels": 1, "dilations": [1], "batchnorm": false, "activation": )" + activation.first;
    EXPECT_TRUE(computes(nam_file("ConvNet", config, {0, 1, 0, 1, 0}), [&](int t) {
      return activation.second(x(t));
    })) << activation.first;
  }
}

TEST(NamWaveNet, SecondArrayTakesTheFirstsResidualAndHead) {
  const std::string array = R"({"input_size": 1, "condition_size": 1, "channels": 1,
    "kernel_size": 2, "dilations": [3], "activation": "Tanh", "head_size": 1, "head_bias": true})";
  const std::string file = nam_file("WaveNet", text(R"("layers": [)", array, ", ", array, ']'),
                                    {2, 0.1, 0.2, 0.3, 0.4, 5, 6, 7, 8, /* second array */ 0.5, 0.2,
                                     -0.1, 0, 0.3, 9, 9, 3, 1, /* head scale */ 0.25});
  const auto first = [](int t) {
    return std::tanh(0.1 * 2 * x(t - 3) + 0.2 * 2 * x(t) + 0.3 + 0.4 * x(t));
  };
  const Sequence between = causal([&](int t) { return 0.5 * (2 * x(t) + 5 * first(t) + 6); });
  EXPECT_TRUE(computes(file, [&](int t) {
    const double second = std::tanh(0.2 * between(t - 3) - 0.1 * between(t) + 0.3 * x(t));
    return 0.25 * (3 * (7 * first(t) + 8 + second) + 1);
  }));
  EXPECT_EQ(formats::parse_model(file, "model").receptive_field, 7);
}

TEST(NamWaveNet, GateMultipliesOrBlendsTheHalves) {
  const std::string layer = R"("channels": 1, "kernel_size": 2, "activation": "Tanh", )";
  const Samples weights = {1, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 9, 9, 1, 1};
  const auto value = [](int t) { return 0.1 * x(t - 2) + 0.2 * x(t) + 0.5 + 0.7 * x(t); };
  const auto gate = [](int t) { return 0.3 * x(t - 2) + 0.4 * x(t) + 0.6 + 0.8 * x(t); };
  EXPECT_TRUE(computes(wavenet(layer + R"("gated": true)", weights),
                       [&](int t) { return std::tanh(value(t)) * sigmoid(gate(t)); }));
  EXPECT_TRUE(computes(
      wavenet(layer + R"("gating_mode": "blended", "secondary_activation": ["ReLU"])", weights),
      [&](int t) {
        const double share = std::max(gate(t), 0.0);
        return share * std::tanh(value(t)) + (1 - share) * value(t);
      }));
}

TEST(NamWaveNet, FilmsTakeTheirWeightsInOrderAndReadTheConditionModel) {
  const std::string condition =
      nam_file("Linear", R"("receptive_field": 2, "bias": false)", {0, 0.25});
  const std::string file = wavenet(
      R"("channels": 1, "kernel_size": 1, "activation": "Tanh", "layer1x1": {"active": false},
         "head1x1": {"active": true, "out_channels": 1}, "conv_pre_film": {},
         "conv_post_film": {"shift": false}, "input_mixin_pre_film": {"shift": false},
         "input_mixin_post_film": {"shift": false}, "activation_pre_film": {"shift": false},
         "activation_post_film": {"shift": false}, "layer1x1_post_film": false,
         "head1x1_post_film": {"shift": false})",
      {1,   0.2, 0.1, 0.3, 2,   3,   /* FiLMs */ 1, 2, 3,   4,   0.1,          0.2,
       0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9,           1, 1.1, 1.2, /* head */ 1, 1},
      text(R"("condition_dsp": )", condition, ','));
  EXPECT_TRUE(computes(file, [](int t) {
    const double c = 0.25 * x(t - 1);
    const double convolved = (0.2 * (x(t) * (c + 3) + 2 * c + 4) + 0.1) * (0.1 * c + 0.2);
    const double mixed = 0.3 * c * (0.3 * c + 0.4) * (0.5 * c + 0.6);
    const double activated = std::tanh((convolved + mixed) * (0.7 * c + 0.8)) * (0.9 * c + 1);
    return (2 * activated + 3) * (1.1 * c + 1.2);
  }));
}

TEST(NamWaveNet, FinalHeadFollowsTheScaleButIsStoredBeforeIt) {
  const std::string file =
      wavenet(R"("channels": 1, "kernel_size": 1, "activation": "ReLU")",
              {1, 1, 0, 0, 9, 9, 1, /* final head */ 1, -2, 0.5, 3, 4, /* scale */ 0.25},
              R"("head": {"channels": 1, "out_channels": 1, "kernel_sizes": [2, 1],
                          "activation": "Tanh"},)");
  const auto inner = [](int t) { return std::tanh(0.25 * std::max(x(t), 0.0)); };
  EXPECT_TRUE(
      computes(file, [&](int t) { return 3 * std::tanh(inner(t - 1) - 2 * inner(t) + 0.5) + 4; }));
}

TEST(NamWaveNet, SlimmingKeepsTheLeadingRowsAndColumns) {
  const std::string file = wavenet(R"("channels": 2, "kernel_size": 1, "activation": "Tanh",
                 "slimmable": {"method": "slice_channels_uniform"})",
                                   {1, 2, /* conv */ 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, /* mixin */ 0.7,
                                    0.8, /* 1x1 */ 9, 9, 9, 9, 9, 9, /* head */ 3, 4, 1});
  const Sequence slim = [](int t) { return 3 * std::tanh(0.8 * x(t) + 0.5); };
  const Sequence whole = [](int t) {
    return 3 * std::tanh(1.2 * x(t) + 0.5) + 4 * std::tanh(1.9 * x(t) + 0.6);
  };
  EXPECT_TRUE(computes(file, slim, 0));
  EXPECT_TRUE(computes(file, slim, 0.49));
  EXPECT_TRUE(computes(file, whole, 0.5));
  EXPECT_TRUE(computes(file, whole, 1));
}

TEST(NamContainer, SizePicksTheFirstSubmodelAboveIt) {
  EXPECT_TRUE(computes(small_container(), [](int t) { return 2 * x(t); }, 0.49));
  EXPECT_TRUE(computes(small_container(), [](int t) { return 3 * x(t); }, 0.5));
  EXPECT_TRUE(computes(small_container(), [](int t) { return 3 * x(t); }));
}

TEST(NamContainer, LevelsAreTheSubmodelsOrElseTheContainers) {
  EXPECT_EQ(load_f64(small_container(), 0).loudness_db(), -20);
  const stream::Model whole = load_f64(small_container());
  EXPECT_EQ(whole.loudness_db(), -10);
  EXPECT_EQ(whole.input_level_dbu(), 12.5);
  EXPECT_EQ(whole.output_level_dbu(), std::nullopt);
  EXPECT_EQ(whole.sample_rate(), 44100);
}

}  // namespace
}  // namespace taper::test
