#include "kernels/tensor/gate_pieces.hpp"

#include <cmath>
#include <numbers>

namespace taper::kernels {
namespace {

/// Interpolates each piece at its five Chebyshev points: the centre, and two pairs around it.
GatePieces interpolate(double (*tail)(double), double width) {
  const double inner = width / 2 * std::cos(0.3 * std::numbers::pi);
  const double outer = width / 2 * std::cos(0.1 * std::numbers::pi);
  GatePieces pieces{.coefficients = {}, .width = static_cast<float>(width)};
  for (std::size_t i = 0; i < GatePieces::kCount; ++i) {
    const double centre = static_cast<double>(i) * width;
    // Each part, less its constant and over its lowest power of t, is a straight line in t^2.
    const auto odd = [&](double t) { return (tail(centre + t) - tail(centre - t)) / (2 * t); };
    const auto even = [&](double t) {
      return (tail(centre + t) + tail(centre - t) - 2 * tail(centre)) / (2 * t * t);
    };
    const auto fit = [&](std::size_t power, double at_inner, double at_outer) {
      const double slope = (at_outer - at_inner) / (outer * outer - inner * inner);
      pieces.coefficients[power][i] = static_cast<float>(at_inner - slope * inner * inner);
      pieces.coefficients[power + 2][i] = static_cast<float>(slope);
    };
    pieces.coefficients[0][i] = static_cast<float>(tail(centre));
    fit(1, odd(inner), odd(outer));
    fit(2, even(inner), even(outer));
  }
  return pieces;
}

}  // namespace

// Wider pieces would cost accuracy. Few bits make a multiple of the width exact.

const GatePieces& gelu_pieces() {
  static const GatePieces pieces =
      interpolate([](double a) { return std::erfc(a / std::numbers::sqrt2) / 2; }, 5.0 / 32);
  return pieces;
}

const GatePieces& silu_pieces() {
  static const GatePieces pieces =
      interpolate([](double a) { return 1 / (1 + std::exp(a)); }, 5.0 / 16);
  return pieces;
}

const GatePieces& erf_pieces() {
  static const GatePieces pieces = [] {
    GatePieces all = interpolate([](double a) { return std::erf(a); }, kErfPieceWidth);
    // The first piece needs a small relative error, and serves only a >= 0. It is the series
    // k (a - a^3 / 3 + a^5 / 10), with a^5 as a^3 times the tangent to a^2 at p. That falls a
    // little short, and k is rounded up.
    constexpr double k = 2 * std::numbers::inv_sqrtpi;
    constexpr double p = 0.41 * kErfPieceWidth;
    const std::array first{0.0, k, 0.0, -k / 3 - k / 10 * p * p, k / 5 * p};
    for (std::size_t power = 0; power < first.size(); ++power) {
      all.coefficients[power][0] = static_cast<float>(first[power]);
    }
    return all;
  }();
  return pieces;
}

}  // namespace taper::kernels
