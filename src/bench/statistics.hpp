#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace taper::bench {

/// With fewer samples, not even their whole range holds the true median 95% of the time.
inline constexpr int kMinRounds = 6;

/// The value below which `fraction` of the samples lie, interpolated between neighbours.
double quantile(std::vector<double> samples, double fraction);
double median(std::vector<double> samples);
double geometric_mean(std::span<const double> values);

struct Ratio {
  double value = 1;
  /// The ends of an interval that holds the true median with a probability of at least 95%.
  double low = 1;
  double high = 1;
};

/// How many times as fast as the baseline a contender is: the median over rounds of the baseline's
/// time divided by its own. Both have one time a round, for at least kMinRounds.
Ratio paired_speedup(std::span<const double> times, std::span<const double> baseline_times);

enum class Verdict : std::uint8_t { faster, slower, tie, inconclusive };

/// An interval that holds 1 is a tie, or inconclusive if it reaches over 15% away from 1.
Verdict judge(const Ratio& ratio);
std::string_view name(Verdict verdict);

}  // namespace taper::bench
