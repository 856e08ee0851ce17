#pragma once

#include <array>
#include <cstddef>

namespace taper::kernels {

/// The standard normal distribution's mass above a, for a up to kEnd, as a polynomial in
/// a - i * kWidth for the nearest i. AVX-512 holds such a table in registers.
struct GeluPieces {
  static constexpr std::size_t kCount = 32;
  static constexpr std::size_t kDegree = 4;
  static constexpr float kWidth = 5.0F / 32;
  static constexpr float kEnd = 4.92F;
  static_assert(kEnd < (kCount - 0.5) * kWidth);

  /// By power, and then by piece.
  alignas(64) std::array<std::array<float, kCount>, kDegree + 1> coefficients;
};

const GeluPieces& gelu_pieces();

}  // namespace taper::kernels
