#include "codegen/polynomial.hpp"

#include <array>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

namespace taper::codegen {
namespace {

constexpr std::size_t kNodes = 48;
using Coefficients = std::vector<long double>;

/// The Chebyshev series on the interval, up to the first two terms in a row that do not matter.
Coefficients chebyshev_series(const Fit& fit, double epsilon) {
  const auto angle = [](std::size_t node) {
    return std::numbers::pi_v<long double> * (static_cast<long double>(node) + 0.5L) / kNodes;
  };
  std::array<long double, kNodes> samples{};
  for (std::size_t i = 0; i < kNodes; ++i) {
    samples[i] =
        fit.function(std::lerp(static_cast<long double>(fit.low),
                               static_cast<long double>(fit.high), (1 + std::cos(angle(i))) / 2));
  }
  Coefficients series;
  for (int negligible = 0; negligible < 2 && series.size() < kNodes;) {
    const auto degree = static_cast<long double>(series.size());
    long double total = 0;
    for (std::size_t i = 0; i < kNodes; ++i) total += samples[i] * std::cos(degree * angle(i));
    series.push_back(total * (series.empty() ? 1 : 2) / kNodes);
    const bool matters = std::abs(series.back() / series[0]) > fit.tolerance * epsilon;
    negligible = matters ? 0 : negligible + 1;
  }
  series.resize(series.size() - 2);
  return series;
}

/// The same polynomial in powers of x.
Coefficients in_powers(const Coefficients& series, const Fit& fit) {
  const long double width = static_cast<long double>(fit.high) - fit.low;
  const long double scale = 2 / width;
  const long double shift = -1 - (scale * fit.low);
  Coefficients powers(series.size());
  Coefficients previous(series.size());
  Coefficients current(series.size());
  current[0] = 1;
  for (std::size_t degree = 0; degree < series.size(); ++degree) {
    for (std::size_t i = 0; i < series.size(); ++i) {
      powers[i] += series[degree] * current[i];
      const long double times_t = (shift * current[i]) + (i > 0 ? scale * current[i - 1] : 0);
      previous[i] = ((degree == 0 ? 1 : 2) * times_t) - previous[i];
    }
    std::swap(previous, current);
  }
  return powers;
}

}  // namespace

Value approximate(const Fit& fit, Value x) {
  const double epsilon = x.type == Type::f64 ? 0x1p-52 : 0x1p-23;
  const Coefficients powers = in_powers(chebyshev_series(fit, epsilon), fit);
  Value total = typed(x.type, static_cast<double>(powers.back()));
  for (std::size_t i = powers.size() - 1; i-- > 0;) {
    total = multiply_add(total, x, static_cast<double>(powers[i]));
  }
  return total;
}

}  // namespace taper::codegen
