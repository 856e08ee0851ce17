#include <gtest/gtest.h>

#include <cmath>

#include "taper/stream/builder.hpp"
#include "tests/realtime/models.hpp"

namespace taper::test {
namespace {

using stream::Processor;

constexpr stream::ModelOptions kAt48k{.dtype = DType::f64, .sample_rate = 48000};

Processor corrected(const stream::Model& model, double rate) {
  return Processor(model,
                   {.sample_rate = rate, .rate_matching = stream::RateMatching::delay_correction});
}

TEST(DelayCorrectionOption, AtAWholeMultipleGivesTheTrainingRatesOutputWithNoLatency) {
  const stream::Model model = amplifier(kAt48k, 1);
  const Samples input = noise(100);
  Processor native(model);
  const Samples expected = play(native, input);
  Samples held;
  for (const double sample : input) held.insert(held.end(), 3, sample);

  Processor processor = corrected(model, 3 * 48000);
  EXPECT_EQ(processor.latency(), 0);
  const Samples output = play(processor, held, {17});
  // Each of the two recurrent layers answers two frames late, as in RTNeural.
  for (std::size_t t = 0; t + 1 < input.size(); ++t) {
    EXPECT_NEAR(output[3 * t + 4], expected[t], 1e-12) << t;
  }
  processor.reset();
  EXPECT_EQ(play(processor, held, {17}), output);
}

/// The amplitude and phase of the answer to a quiet tone, against the input delayed by `lag`.
Samples answer_to_tone(Processor processor, double rate, double lag) {
  const double step = 2 * std::acos(-1) * 1000 / rate;
  const auto frames = static_cast<std::size_t>(rate / 100);
  Samples tone(2 * frames);
  for (std::size_t t = 0; t < tone.size(); ++t) {
    tone[t] = std::sin(step * static_cast<double>(t)) / 100;
  }
  const Samples output = play(processor, tone);
  Samples parts(2);
  for (std::size_t t = frames; t < output.size(); ++t) {
    const double angle = step * (static_cast<double>(t) - lag);
    parts[0] += 200 * output[t] * std::sin(angle) / static_cast<double>(frames);
    parts[1] += 200 * output[t] * std::cos(angle) / static_cast<double>(frames);
  }
  return parts;
}

TEST(DelayCorrectionOption, KeepsTheToneAtAFractionalMultiple) {
  const stream::Model model = amplifier(kAt48k);
  const Samples expected = answer_to_tone(Processor(model), 48000, 0);
  const double size = std::hypot(expected[0], expected[1]);
  for (const double multiple : {1.75, 2.25, 2.5}) {
    const double rate = 48000 * multiple;
    const Samples parts = answer_to_tone(corrected(model, rate), rate, 2 * (multiple - 1));
    EXPECT_TRUE(all_near(parts, expected, size / 100)) << multiple;
    EXPECT_FALSE(all_near(answer_to_tone(Processor(model), rate, 0), expected, size / 20));
  }
}

TEST(DelayCorrectionOption, GivesWayToResamplingForAConvolutionALatencyOrALowerRate) {
  // With one tap it keeps no history, but its stride is still counted in frames.
  stream::Builder strided(1, stream::StateDict::from_memory(R"({"weight": [[[1]]]})"));
  const stream::Signal held = strided.conv1d(strided.input(), "", {.stride = 3});
  const std::pair<stream::Model, double> cases[] = {
      {pure_delay(5, kAt48k), 96000},
      {strided.build(held, {.model = kAt48k}), 96000},
      {amplifier({.sample_rate = 48000, .latency = 1}), 88200},
      {amplifier(kAt48k), 44100}};
  for (const auto& [model, rate] : cases) {
    Processor asked = corrected(model, rate);
    Processor resampled(model, {.sample_rate = rate});
    EXPECT_GT(asked.latency(), 0);
    EXPECT_EQ(play(asked, noise(500)), play(resampled, noise(500)));
  }
}

}  // namespace
}  // namespace taper::test
