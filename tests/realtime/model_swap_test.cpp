#include <gtest/gtest.h>

#include <atomic>
#include <memory>
#include <thread>

#include "stream/model_data.hpp"
#include "tests/realtime/models.hpp"
#include "tests/support/errors.hpp"

namespace taper::test {
namespace {

using stream::Processor;

/// Four frames.
const stream::ProcessorOptions kShortFade{.sample_rate = 1000, .crossfade_seconds = 0.004};

Samples ones(std::size_t count) { return Samples(count, 1.0); }  // NOLINT(*-braced-init-list)

TEST(ModelSwap, CrossfadesInAStraightLineWhateverTheBlocksAndDtypes) {
  for (const std::size_t block : {1U, 3U, 64U}) {
    for (const DType dtype : {DType::f32, DType::f64}) {
      Processor processor(gain(1), kShortFade);
      processor.set_model(gain(5, {.dtype = dtype}));
      EXPECT_EQ(play(processor, ones(6), {block}), (Samples{2, 3, 4, 5, 5, 5}));
    }
  }
}

TEST(ModelSwap, WaitsForAFadeToEndAndThenTakesOnlyTheNewest) {
  Processor processor(gain(1), kShortFade);
  processor.set_model(gain(5));
  EXPECT_EQ(play(processor, ones(2)), (Samples{2, 3}));
  processor.set_model(gain(100));
  processor.set_model(gain(9));
  EXPECT_EQ(play(processor, ones(7)), (Samples{4, 5, 6, 7, 8, 9, 9}));
}

TEST(ModelSwap, IsImmediateAtResetOrWithNoFade) {
  Processor processor(gain(1), kShortFade);
  processor.set_model(gain(5));
  play(processor, ones(1));
  processor.set_model(gain(9));
  processor.reset();
  EXPECT_EQ(play(processor, ones(1)), Samples{9});
  Processor abrupt(gain(1), {.crossfade_seconds = 0});
  abrupt.set_model(gain(5));
  EXPECT_EQ(play(abrupt, ones(1)), Samples{5});
}

TEST(ModelSwap, NewModelIsPrewarmedWithTheKnobsWhereTheyAre) {
  Processor processor(sum_with_knobs(1), {.crossfade_seconds = 0});
  processor.set_knob(0, 0.9);
  EXPECT_FALSE(processor.set_knob(1, 0));
  processor.set_model(amplifier({}, 2));
  Processor fresh(amplifier({}, 2), {.knobs = {0.9}});
  EXPECT_EQ(play(processor, noise(100)), play(fresh, noise(100)));
  EXPECT_TRUE(processor.set_knob(1, 0));
}

TEST(ModelSwap, ToAnotherRateChangesTheLatencyAndLeavesNoGap) {
  Processor processor(gain(1, {.sample_rate = 48000}), {.crossfade_seconds = 0.01});
  const stream::Model other = gain(1, {.sample_rate = 44100});
  processor.set_model(other);
  EXPECT_EQ(processor.latency(), Processor(other, {.sample_rate = 48000}).latency());
  EXPECT_GT(processor.latency(), 0);
  EXPECT_TRUE(all_near(play(processor, ones(1000), {64}), ones(1000), 0.003));
}

TEST(ModelSwap, RefusalLeavesTheOldModelPlaying) {
  Processor processor(gain(2, {.sample_rate = 48000}));
  const auto error_for = [&](const stream::Model& model) {
    return error_of([&] { processor.set_model(model); });
  };
  EXPECT_EQ(
      error_for(gain(1, {}, 2)),
      "set_model: the processor has 1 input and 1 output channels, but the model has 2 and 2");
  EXPECT_EQ(error_for(sum_with_knobs(17)),
            "set_model: the processor has room for 16 knobs, but the model has 17");
  EXPECT_TRUE(error_for(gain(1, {.sample_rate = 100})).starts_with("the audio is at 48000 Hz"));
  EXPECT_EQ(processor.latency(), 0);
  EXPECT_EQ(play(processor, ones(3)), (Samples{2, 2, 2}));
}

TEST(ModelSwap, SharedWeightsGoWithTheirLastProcessorButNeverInProcess) {
  auto model = std::make_unique<stream::Model>(gain(1));
  const std::weak_ptr weights = std::get<0>(stream::ModelData::of(*model).plan);
  Processor first(*model, kShortFade);
  Processor second(*model, kShortFade);
  model.reset();
  EXPECT_EQ(weights.use_count(), 2);
  for (Processor* processor : {&first, &second}) {
    processor->set_model(gain(5));
    play(*processor, ones(10));
  }
  EXPECT_EQ(weights.use_count(), 2);
  first.free_old_models();
  EXPECT_EQ(weights.use_count(), 1);
  second.set_model(gain(9));
  EXPECT_TRUE(weights.expired());
}

TEST(ModelSwap, WorksWhileAnotherThreadProcesses) {
  const stream::Model models[] = {gain(1), gain(5, {.dtype = DType::f64}), sum_with_knobs(1)};
  Processor processor(models[0], kShortFade);
  std::atomic<int> blocks = 0;
  std::jthread audio([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++blocks) {
      for (const double sample : play(processor, ones(7))) EXPECT_TRUE(sample >= 1 && sample <= 5);
      std::this_thread::yield();
    }
  });
  for (int turn = 0; turn < 300; ++turn) {
    processor.set_model(models[turn % 3]);
    processor.set_knob(0, turn % 2);
    processor.free_old_models();
    for (const int seen = blocks; turn % 10 == 0 && blocks == seen;) std::this_thread::yield();
  }
  processor.set_model(gain(3));
  audio = {};
  EXPECT_EQ(play(processor, ones(20)).back(), 3);
}

}  // namespace
}  // namespace taper::test
