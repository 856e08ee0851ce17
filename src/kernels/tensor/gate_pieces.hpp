#pragma once

#include <array>
#include <cstddef>

namespace taper::kernels {

/// gelu and silu are x times a gate that rises from 0 to 1, and so relu(x) - |x| gate(-|x|). This
/// is gate(-a), for a up to end(), as a polynomial in a - i * width for the nearest i. AVX-512
/// holds it in ten registers.
struct GatePieces {
  static constexpr std::size_t kCount = 32;
  static constexpr std::size_t kDegree = 4;

  /// By power, and then by piece.
  alignas(64) std::array<std::array<float, kCount>, kDegree + 1> coefficients;
  float width;

  /// Just short of where the last piece gives way.
  float end() const { return (kCount - 0.51F) * width; }
};

const GatePieces& gelu_pieces();
const GatePieces& silu_pieces();

/// erf(a) in the same form. The last piece's centre gives exactly 1, which is right from there on.
const GatePieces& erf_pieces();
inline constexpr float kErfPieceWidth = 33.0F / 256;

}  // namespace taper::kernels
