#include "bench/statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "base/fail.hpp"

namespace taper::bench {
namespace {

/// How many of `count` sorted samples can be dropped from each end while the rest still span the
/// true median with 95% confidence. The number of samples below that median is binomial whatever
/// their distribution, which matters because timings have long tails.
std::size_t droppable_samples(std::size_t count) {
  double log_term = -static_cast<double>(count) * std::log(2.0);
  double tail = std::exp(log_term);
  for (std::size_t dropped = 0;; ++dropped) {
    log_term += std::log(static_cast<double>(count - dropped) / static_cast<double>(dropped + 1));
    tail += std::exp(log_term);
    if (tail > 0.025) return dropped;
  }
}

}  // namespace

double quantile(std::vector<double> samples, double fraction) {
  if (samples.empty()) fail("quantile: there are no samples");
  std::ranges::sort(samples);
  const double position = fraction * static_cast<double>(samples.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(samples[below], samples[std::min(below + 1, samples.size() - 1)],
                   position - static_cast<double>(below));
}

double median(std::vector<double> samples) { return quantile(std::move(samples), 0.5); }

double geometric_mean(std::span<const double> values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

Ratio paired_speedup(std::span<const double> times, std::span<const double> baseline_times) {
  if (times.size() != baseline_times.size() || std::ssize(times) < kMinRounds) {
    fail("a ratio needs at least ", kMinRounds, " pairs of times, got ", times.size(), " and ",
         baseline_times.size());
  }
  std::vector<double> ratios(times.size());
  std::ranges::transform(baseline_times, times, ratios.begin(), std::divides());
  std::ranges::sort(ratios);
  const std::size_t dropped = droppable_samples(ratios.size());
  return {
      .value = median(ratios), .low = ratios[dropped], .high = ratios[ratios.size() - 1 - dropped]};
}

Verdict judge(const Ratio& ratio) {
  if (ratio.low > 1) return Verdict::faster;
  if (ratio.high < 1) return Verdict::slower;
  return ratio.low < 0.85 || ratio.high > 1.15 ? Verdict::inconclusive : Verdict::tie;
}

std::string_view name(Verdict verdict) {
  constexpr std::array kNames = {"faster", "slower", "tie", "inconclusive"};
  return kNames[static_cast<std::size_t>(verdict)];
}

}  // namespace taper::bench
