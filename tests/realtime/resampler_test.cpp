#include "stream/resampler.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "tests/realtime/models.hpp"
#include "tests/support/errors.hpp"

namespace taper::test {
namespace {

using stream::Processor;
using Complex = std::complex<double>;

struct Rates {
  double host;
  double model;

  double nyquist() const { return std::min(host, model) / 2; }
};

std::ostream& operator<<(std::ostream& out, const Rates& rates) {
  return out << "host " << rates.host << " Hz, model " << rates.model << " Hz";
}

/// -90 dB. What leaks through the filter may be this large, in amplitude or in radians.
constexpr double kLeakage = 3.16e-5;

double decibels(double amplitude) { return 20 * std::log10(amplitude); }

/// A cosine and a sine as two channels, so that every frame shows its amplitude and phase.
struct Tone {
  Tone(double frequency, double rate) : step(2 * std::numbers::pi * frequency / rate) {}

  Complex at(double frame) const { return std::polar(1.0, step * frame); }

  template <class T>
  std::vector<T> frames(std::size_t count) const {
    std::vector<T> samples;
    for (std::size_t t = 0; t < count; ++t) {
      const Complex value = at(static_cast<double>(t));
      samples.insert(samples.end(), {static_cast<T>(value.real()), static_cast<T>(value.imag())});
    }
    return samples;
  }

  double step;
};

struct Response {
  Complex gain;
  double rest = 0;  ///< The peak of all that is not the tone.
};

/// How the second half of `samples` differs from `tone` after `delay` frames.
template <class T>
Response response(const std::vector<T>& samples, const Tone& tone, double delay = 0) {
  std::vector<Complex> ratios;
  for (std::size_t t = samples.size() / 4; t < samples.size() / 2; ++t) {
    ratios.push_back(Complex(samples[2 * t], samples[2 * t + 1]) /
                     tone.at(static_cast<double>(t) - delay));
  }
  Response result;
  for (const Complex ratio : ratios) result.gain += ratio / static_cast<double>(ratios.size());
  for (const Complex ratio : ratios) {
    result.rest = std::max(result.rest, std::abs(ratio - result.gain));
  }
  return result;
}

class Resampling : public testing::TestWithParam<Rates> {
 protected:
  /// Enough of the host's frames for the second half to have settled.
  std::size_t frames() const { return 3 * static_cast<std::size_t>(pair.latency()); }

  const Rates rates = GetParam();
  const stream::RatePair pair = stream::RatePair::of(rates.host, rates.model);
};

TEST_P(Resampling, IsFlatOverNineTenthsOfTheBandAndDelaysByExactlyItsLatency) {
  Processor processor(gain(1, {.sample_rate = rates.model}, 2), {.sample_rate = rates.host});
  double worst = 0;
  for (int step = 0; step <= 30; ++step) {
    const Tone tone(rates.nyquist() * 0.9 * step / 30, rates.host);
    const Samples output = play(processor, tone.frames<double>(frames()), {64, 17, 1}, 2);
    const Complex gain = response(output, tone, processor.latency()).gain;
    EXPECT_NEAR(decibels(std::abs(gain)), 0, 0.1) << step;
    EXPECT_NEAR(std::arg(gain), 0, kLeakage) << step;
    worst = std::max(worst, std::abs(decibels(std::abs(gain))));
  }
  RecordProperty("flatness_db", std::to_string(worst));
}

TEST_P(Resampling, LatencyStaysExactWithAModelsOwn) {
  for (const int own : {1, 37}) {
    const stream::Model model = pure_delay(own, {.sample_rate = rates.model, .latency = own});
    const Tone tone(0.8 * rates.nyquist(), rates.host);
    // As two channels of one frame, the cosine and the sine show the phase.
    Samples output = tone.frames<double>(2 * frames());
    for (std::size_t channel = 0; channel < 2; ++channel) {
      Processor processor(model, {.sample_rate = rates.host});
      for (std::size_t i = channel; i < output.size(); i += 2) {
        processor.process(std::span(&output[i], 1), std::span(&output[i], 1));
      }
    }
    const int latency = Processor(model, {.sample_rate = rates.host}).latency();
    const auto [gain, rest] = response(output, tone, latency);
    EXPECT_LT(std::abs(gain - 1.0), 4 * kLeakage) << own;
    EXPECT_LT(rest, kLeakage) << own;
  }
}

TEST_P(Resampling, RejectsAliasesAndImagesBy90DecibelsEachWay) {
  stream::Resampler<float> resampler(pair, 2, 2, frames());
  const std::size_t model_frames = resampler.max_model_frames();
  double worst = 0;
  const auto check = [&](const std::vector<float>& output, double frequency, double rate) {
    const auto [gain, rest] = response(output, Tone(frequency, rate));
    const double unwanted = frequency > rates.nyquist() ? std::abs(gain) + rest : rest;
    EXPECT_LT(decibels(unwanted), -90) << frequency << " Hz, at the rate of " << rate;
    worst = std::max(worst, unwanted);
  };
  // The steps are finest beside the Nyquist frequency, where the filter is weakest.
  for (int step = -30; step < 30; ++step) {
    const double offset = std::pow((step + 0.5) / 30, 3);
    const double room = step < 0 ? 1 : std::max(rates.host, rates.model) / 2 / rates.nyquist() - 1;
    const double frequency = rates.nyquist() * (1 + offset * room);
    std::vector<float> at_model(2 * model_frames);
    std::vector<float> at_host(2 * frames());
    resampler.reset();
    resampler.to_model(Tone(frequency, rates.host).frames<float>(frames()).data(), frames(),
                       at_model.data(), 2);
    resampler.to_host(Tone(frequency, rates.model).frames<float>(model_frames).data(),
                      at_host.data());
    if (frequency < rates.host / 2) check(at_model, frequency, rates.model);
    if (frequency < rates.model / 2) check(at_host, frequency, rates.host);
  }
  RecordProperty("rejection_db", std::to_string(-decibels(worst)));
}

TEST_P(Resampling, SoundsLikeTheModelBetweenTwoPassesOfSoxr) {
  const stream::Model model = amplifier({.sample_rate = rates.model});
  // Quiet enough that the harmonics stay out of the top of the band, where the filters differ.
  Samples input = band_limited_noise(rates.nyquist() / 4, rates.host);
  for (double& sample : input) sample /= 4;
  Processor native(model);
  const Samples expected = soxr_converted(
      play(native, soxr_converted(input, rates.host, rates.model)), rates.model, rates.host);

  Processor processor(model, {.sample_rate = rates.host});
  const Samples output = play(processor, input, {100});
  const std::ptrdiff_t margin = std::ssize(input) / 5;
  const auto late = output.begin() + processor.latency();
  EXPECT_TRUE(all_near({late + margin, late + 4 * margin},
                       {expected.begin() + margin, expected.begin() + 4 * margin}, kLeakage));
  EXPECT_GT(std::ranges::max(output) - std::ranges::min(output), 0.02);
}

TEST_P(Resampling, MatchesSoxrOverMostOfTheBand) {
  const Samples input = band_limited_noise(0.85 * rates.nyquist(), rates.host);
  // One way delays by half the latency, which is a whole number of frames at twice the rate.
  Samples delayed = soxr_converted(input, rates.host, 2 * rates.host);
  delayed.insert(delayed.begin(), static_cast<std::size_t>(pair.latency()), 0.0);
  Samples expected = soxr_converted(delayed, 2 * rates.host, rates.model);

  stream::Resampler<double> resampler(pair, 1, 1, input.size());
  Samples output(resampler.max_model_frames());
  expected.resize(resampler.to_model(input.data(), input.size(), output.data(), 1));
  // A windowed sinc ripples in its passband by as much as it leaks, and the two errors add.
  EXPECT_TRUE(all_near(output, expected, 2 * kLeakage));
}

TEST_P(Resampling, DoesNotDependOnTheBlocksAndResetStartsAgain) {
  Processor processor(pure_delay(3, {.sample_rate = rates.model}),
                      {.sample_rate = rates.host, .max_block = 100});
  const Samples input = noise(frames());
  const Samples whole = play(processor, input);
  for (const std::size_t block : {1U, 17U, 64U}) {
    processor.reset();
    EXPECT_EQ(play(processor, input, {block, 0, 2 * block}), whole) << block;
  }
}

TEST_P(Resampling, ModelsOffsetMakesNoClickAtTheStart) {
  const stream::Model model = amplifier({.sample_rate = rates.model});
  Processor native(model);
  const Samples offset(frames(), play(native, {0}).front());
  ASSERT_GT(std::abs(offset.front()), 0.01);
  Processor processor(model, {.sample_rate = rates.host});
  EXPECT_TRUE(all_near(play(processor, Samples(frames())), offset, kLeakage));
  processor.reset();
  EXPECT_TRUE(all_near(play(processor, Samples(frames())), offset, kLeakage));
}

// The last two have too many phases for a table, so its rows are interpolated.
INSTANTIATE_TEST_SUITE_P(, Resampling,
                         testing::Values(Rates{44100, 48000}, Rates{48000, 44100},
                                         Rates{96000, 48000}, Rates{192000, 44100},
                                         Rates{8000, 48000}, Rates{44100.5, 48000},
                                         Rates{48000, 47999}));

TEST(Latency, IsWhatAnImpulseGainsOnTopOfTheModelsOwnDelay) {
  // 160 frames at 48 kHz are a whole number at each of these rates.
  const stream::Model model = pure_delay(160, {.sample_rate = 48000});
  for (const int rate : {48000, 44100, 96000, 88200, 3000, 3'072'000}) {
    Processor processor(model, {.sample_rate = rate});
    const int own = rate / 300;
    Samples impulse(static_cast<std::size_t>(own + 2 * processor.latency()) + 1);
    impulse.front() = 1;
    const Samples output = play(processor, impulse, {64, 17});
    EXPECT_EQ(std::ranges::max_element(output) - output.begin(), own + processor.latency()) << rate;
  }
}

TEST(Latency, OfAPureDelayIsWhereTheImpulseComesOut) {
  const stream::Model model = pure_delay(100, {.sample_rate = 48000, .latency = 100});
  EXPECT_EQ(Processor(model).latency(), 100);
  for (const int rate : {48000, 44100, 96000, 88200, 3000}) {
    Processor processor(model, {.sample_rate = rate});
    Samples impulse(1000);
    impulse.front() = 1;
    const Samples output = play(processor, impulse, {64, 17});
    EXPECT_EQ(std::ranges::max_element(output) - output.begin(), processor.latency()) << rate;
  }
  EXPECT_EQ(error_of([] { return gain(1, {.latency = -1}); }),
            "build: latency is -1, outside the limits of 0 to 1048576");
}

TEST(Latency, DoesNotDrift) {
  Processor processor(gain(1, {.sample_rate = 48000}, 2), {.sample_rate = 44100.001});
  play(processor, Samples(400'000), {509}, 2);
  const Tone tone(15000, 44100.001);
  const Samples output = play(processor, tone.frames<double>(400), {64}, 2);
  EXPECT_NEAR(std::arg(response(output, tone, processor.latency()).gain), 0, kLeakage);
}

TEST(Latency, IsZeroUnlessBothRatesAreKnownAndDiffer) {
  EXPECT_EQ(Processor(gain(1), {.sample_rate = 44100}).latency(), 0);
  EXPECT_EQ(Processor(gain(1, {.sample_rate = 44100})).latency(), 0);
  EXPECT_EQ(Processor(gain(1, {.sample_rate = 44100}), {.sample_rate = 44100}).latency(), 0);
}

TEST(HostRate, IsRefusedWhenSenselessOrTooFarFromTheModels) {
  const auto error_at = [](double rate) {
    return error_of(
        [&] { return Processor(gain(1, {.sample_rate = 48000}), {.sample_rate = rate}); });
  };
  EXPECT_EQ(error_at(48),
            "the audio is at 48 Hz and the model at 48000 Hz; the rates may differ by a factor of "
            "64 at most");
  for (const double rate : {0.0, -1.0, std::nan(""), 1e300}) {
    EXPECT_TRUE(error_at(rate).starts_with("Processor: sample_rate must be positive")) << rate;
  }
}

}  // namespace
}  // namespace taper::test
