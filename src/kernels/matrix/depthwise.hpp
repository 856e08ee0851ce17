#pragma once

#include <cstdint>

#include "kernels/matrix/matrix.hpp"

namespace taper::kernels {

/// Floats that must be readable before and after a SlidingPlane's input. They may hold anything.
inline constexpr std::int64_t kPlaneMargin = 16;

/// A filter sliding over one plane with stride 1. At output (y, x), tap (i, j) reads the input at
/// (y + i, x + first_column + j * column_step), or zero if that is beside it. The input has
/// rows + row_taps - 1 rows, so it holds its own padding above and below. Planes are contiguous.
struct SlidingPlane {
  const float* input = nullptr;
  std::int64_t input_columns = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t row_taps = 0;
  std::int64_t column_taps = 0;
  std::int64_t first_column = 0;
  std::int64_t column_step = 1;
};

/// output = bias + the sum over the taps of weight times input.
void slide_filter(const SlidingPlane& plane, Matrix<const float> weights, float bias,
                  float* output);

/// Adds the products of gradient and input to `sums`, which has one vector for each tap, in
/// row-major order. The caller adds up each vector's lanes after the last plane.
void add_filter_gradient(const SlidingPlane& plane, const float* gradient, float* sums);

}  // namespace taper::kernels
