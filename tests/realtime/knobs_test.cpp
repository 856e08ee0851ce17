#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "tests/realtime/models.hpp"
#include "tests/support/errors.hpp"

namespace taper::test {
namespace {

using stream::Processor;

/// Its knob starts at 0 and takes four frames to move.
Processor with_short_ramp() {
  return Processor(sum_with_knobs(1),
                   {.sample_rate = 1000, .knobs = {0}, .knob_ramp_seconds = 0.004});
}

TEST(Knob, RampsInAStraightLineWhateverTheBlocks) {
  for (const std::size_t block : {1U, 3U, 64U}) {
    Processor processor = with_short_ramp();
    processor.set_knob(0, 1);
    EXPECT_EQ(play(processor, Samples(6), {block}), (Samples{0.25, 0.5, 0.75, 1, 1, 1}));
  }
}

TEST(Knob, TurnsBackFromWhereItIs) {
  Processor processor = with_short_ramp();
  processor.set_knob(0, 1);
  EXPECT_EQ(play(processor, Samples(2)), (Samples{0.25, 0.5}));
  processor.set_knob(0, 0);
  EXPECT_EQ(play(processor, Samples(5)), (Samples{0.375, 0.25, 0.125, 0, 0}));
}

TEST(Knob, SetToTheSameValueInEveryBlockStillArrivesOnTime) {
  Processor processor = with_short_ramp();
  for (const double expected : {0.25, 0.5, 0.75, 1.0}) {
    processor.set_knob(0, 1);
    EXPECT_EQ(play(processor, {0}), Samples{expected});
  }
}

TEST(Knob, JumpsAtResetOrWithNoRamp) {
  Processor processor = with_short_ramp();
  processor.set_knob(0, 1);
  processor.reset();
  EXPECT_EQ(play(processor, {0}), Samples{1});
  Processor abrupt(sum_with_knobs(1), {.knob_ramp_seconds = 0});
  abrupt.set_knob(0, 1);
  EXPECT_EQ(play(abrupt, {0}), Samples{1});
}

TEST(Knob, TakesTwentyMillisecondsAtAnyHostRate) {
  for (const double rate : {44100, 48000, 96000}) {
    Processor processor(sum_with_knobs(1, {.sample_rate = 48000}),
                        {.sample_rate = rate, .knobs = {0}});
    processor.set_knob(0, 1);
    // A knob joins the audio after the first of the two filters.
    Samples line(3000);
    for (std::size_t t = 0; t < line.size(); ++t) {
      const double seconds = (static_cast<double>(t) - processor.latency() / 2.0) / rate;
      line[t] = std::clamp((seconds + 1 / 48000.0) / 0.02, 0.0, 1.0);
    }
    EXPECT_TRUE(all_near(play(processor, Samples(3000), {64}), line, 3e-4)) << rate;
  }
}

TEST(Knob, StandsAtItsStartingValueDuringThePrewarm) {
  const stream::Model model = amplifier({}, 2);
  Processor cold(model, {.prewarm = false, .knob_ramp_seconds = 0});
  cold.set_knob(0, 0.9);
  play(cold, Samples(500));
  Processor warm(model, {.knobs = {0.9}});
  EXPECT_TRUE(all_near(play(warm, noise(50)), play(cold, noise(50)), 1e-6));
}

TEST(Knob, BadOptionsAreNamed) {
  const auto error_with = [](const stream::ProcessorOptions& options) {
    return error_of([&] { return Processor(sum_with_knobs(1), options); });
  };
  EXPECT_EQ(error_with({.knobs = {0, 0}}),
            "Processor: the options set 2 knobs, but the model has 1");
  EXPECT_EQ(error_with({.knobs = {HUGE_VAL}}), "Processor: a knob must be finite, got inf");
  EXPECT_EQ(error_with({.knob_ramp_seconds = -1}),
            "Processor: knob_ramp_seconds must be from 0 to 60, got -1");
}

}  // namespace
}  // namespace taper::test
