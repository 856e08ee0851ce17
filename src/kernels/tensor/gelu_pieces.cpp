#include "kernels/tensor/gelu_pieces.hpp"

#include <cmath>
#include <numbers>

namespace taper::kernels {
namespace {

/// Interpolates each piece at its five Chebyshev points: the centre, and two pairs around it.
GeluPieces interpolate() {
  const auto tail = [](double a) { return std::erfc(a / std::numbers::sqrt2) / 2; };
  const double inner = GeluPieces::kWidth / 2 * std::cos(0.3 * std::numbers::pi);
  const double outer = GeluPieces::kWidth / 2 * std::cos(0.1 * std::numbers::pi);
  GeluPieces pieces{};
  for (std::size_t i = 0; i < GeluPieces::kCount; ++i) {
    const double centre = static_cast<double>(i) * GeluPieces::kWidth;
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

const GeluPieces& gelu_pieces() {
  static const GeluPieces pieces = interpolate();
  return pieces;
}

}  // namespace taper::kernels
