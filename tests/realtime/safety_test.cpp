// What an audio callback relies on, on each path that the options can put around a model.

#include <gtest/gtest.h>

#include <array>
#include <cfenv>
#include <cmath>
#include <limits>

#include "stream/flush_denormals.hpp"
#include "tests/realtime/models.hpp"
#include "tests/support/allocations.hpp"

namespace taper::test {
namespace {

using stream::Processor;
using stream::RateMatching;

struct Path {
  DType dtype;
  double rate;
  RateMatching matching;
  bool fading;
};

std::ostream& operator<<(std::ostream& out, const Path& path) {
  return out << path.dtype << " at " << path.rate << " Hz"
             << (path.matching == RateMatching::resample ? "" : ", delay correction")
             << (path.fading ? ", fading" : "");
}

class Callback : public testing::TestWithParam<Path> {
 protected:
  static stream::ModelOptions at_48k() { return {.dtype = GetParam().dtype, .sample_rate = 48000}; }

  static Processor prepared(const stream::Model& model) {
    Processor processor(model, {.sample_rate = GetParam().rate,
                                .max_block = 64,
                                .rate_matching = GetParam().matching,
                                .crossfade_seconds = 0.005});
    if (GetParam().fading) processor.set_model(model);
    return processor;
  }
};

TEST_P(Callback, NeitherAllocatesNorFrees) {
  for (const stream::Model& model : {amplifier(at_48k(), 2), pure_delay(99, at_48k())}) {
    const std::int64_t at_start = heap_calls();
    Processor processor = prepared(model);
    std::vector<float> floats(1000, 0.5F);
    Samples doubles = noise(1000);
    const std::array channels{floats.data()};
    const std::int64_t before = heap_calls();
    for (const std::size_t frames : {64U, 17U, 64U, 1U, 0U, 1000U}) {
      processor.process(channels, channels, frames);
      processor.process(std::span(doubles).first(frames), std::span(doubles).first(frames));
      processor.set_knob(1, 1.0 / static_cast<double>(frames + 1));
    }
    processor.reset();
    EXPECT_EQ(heap_calls(), before);
    EXPECT_GT(before, at_start) << "the count does not work";

    processor.set_model(model);
    const std::int64_t offered = heap_calls();
    processor.reset();
    EXPECT_EQ(heap_calls(), offered);
  }
}

TEST_P(Callback, InPlaceGivesTheSameAsApart) {
  const stream::Model model = amplifier(at_48k(), 1);
  Processor apart = prepared(model);
  Samples buffer = noise(1000);
  const Samples expected = play(apart, buffer);
  prepared(model).process(buffer, buffer);
  EXPECT_EQ(buffer, expected);
}

TEST_P(Callback, ChannelPointersGiveTheSameAsInterleavedFrames) {
  const stream::Model model = gain(3, at_48k(), 2);
  Samples left = noise(700, 1);
  Samples right = noise(700, 2);
  const auto interleaved = [&] {
    Samples frames;
    for (std::size_t t = 0; t < left.size(); ++t) frames.insert(frames.end(), {left[t], right[t]});
    return frames;
  };
  Processor processor = prepared(model);
  const Samples expected = play(processor, interleaved(), {700}, 2);
  const std::array channels{left.data(), right.data()};
  prepared(model).process(channels, channels, 700);
  EXPECT_EQ(interleaved(), expected);
}

TEST_P(Callback, NonFiniteSampleCountsAsZero) {
  const stream::Model model = amplifier(at_48k(), 1);
  Samples input = noise(600);
  input[0] = input[70] = input[71] = 0;
  Processor clean = prepared(model);
  const Samples expected = play(clean, input);
  input[0] = std::nan("");
  input[70] = HUGE_VAL;
  input[71] = -HUGE_VAL;
  Processor dirty = prepared(model);
  EXPECT_EQ(play(dirty, input), expected);
}

TEST_P(Callback, RecoversFromSamplesThatOverflow) {
  const stream::Model model = amplifier(at_48k());
  Samples input = noise(3000);
  Processor clean = prepared(model);
  const double expected = play(clean, input).back();
  input[0] = input[1] = std::numeric_limits<float>::max();
  input[2] = input[3] = std::numeric_limits<double>::max();
  Processor dirty = prepared(model);
  EXPECT_NEAR(play(dirty, input).back(), expected, 1e-5);
}

bool is_flushing() {
  const volatile float smallest = std::numeric_limits<float>::min();
  const volatile float quarter = smallest / 4;
  return quarter == 0;
}

TEST_P(Callback, FlushesDenormalsAndRestoresTheCallersMode) {
  const double smallest = GetParam().dtype == DType::f32 ? std::numeric_limits<float>::min()
                                                         : std::numeric_limits<double>::min();
  Processor processor = prepared(gain(0.25, at_48k(), 2));
  Samples buffer(1000, smallest);
  const std::array channels{buffer.data(), buffer.data() + 500};
  std::fesetround(FE_TOWARDZERO);
  processor.process(channels, channels, 500);
  EXPECT_EQ(std::fegetround(), FE_TOWARDZERO);
  std::fesetround(FE_TONEAREST);
  EXPECT_FALSE(is_flushing());
  EXPECT_EQ(buffer, Samples(1000));

  const stream::FlushDenormals as_most_hosts_do;
  processor.process(buffer, buffer);
  EXPECT_TRUE(is_flushing());
}

INSTANTIATE_TEST_SUITE_P(
    , Callback,
    testing::Values(Path{DType::f32, 48000, RateMatching::resample, true},
                    Path{DType::f32, 44100, RateMatching::resample, false},
                    Path{DType::f64, 96000.5, RateMatching::resample, true},
                    Path{DType::f32, 88200, RateMatching::delay_correction, false},
                    Path{DType::f64, 96000, RateMatching::delay_correction, true}));

#ifdef __has_feature
#if __has_feature(realtime_sanitizer)
void allocate_in_a_callback() noexcept TAPER_NONBLOCKING { noise(1); }

TEST(RealtimeSanitizer, StopsAnAllocationInAMarkedFunction) {
  EXPECT_DEATH(allocate_in_a_callback(), "RealtimeSanitizer: unsafe-library-call");
}
#endif
#endif

}  // namespace
}  // namespace taper::test
