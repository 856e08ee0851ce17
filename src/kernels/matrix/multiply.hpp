#pragma once

#include <cstdint>
#include <span>

#include "kernels/matrix/matrix.hpp"

// Products of blocks that fit the cache, for T float or double.
namespace taper::kernels {

/// With two or four vectors to a row, six rows fill three quarters of the registers with sums.
inline constexpr int kTileRows = 6;

/// Offsets into the two operands. A convolution is a sum of products, one for each tap.
struct Tap {
  std::int64_t left = 0;
  std::int64_t right = 0;
};

inline constexpr Tap kSingleTap[1] = {};

/// A right operand, cut into panels of panel_width<T>() columns with adjacent elements. Each row
/// must be readable up to a whole number of vectors; what lies there does not reach the output.
template <class T>
struct Panels {
  const T* data = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t panel_stride = 0;
};

/// output [rows, columns] = row_bias + the sum over the taps of left [rows, depth] times
/// right [depth, columns] + addend.
template <class T>
struct BlockProduct {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;
  Matrix<const T> left;
  Panels<T> right;
  std::span<const Tap> taps = kSingleTap;
  const T* row_bias = nullptr;     ///< One value a row, or null.
  const T* addend = nullptr;       ///< May be null, or the output itself.
  std::int64_t addend_stride = 0;  ///< Zero adds the same values to every row.
  T* output = nullptr;
  std::int64_t output_stride = 0;
};

/// Elements in a vector of the active target.
template <class T>
std::int64_t vector_width();

/// Columns in a register tile of the active target: a multiple of vector_width<T>().
template <class T>
std::int64_t panel_width();

template <class T>
void multiply(const BlockProduct<T>& product);

/// output [rows, columns] += left [rows, depth] times right [depth, columns], for operands that
/// are both adjacent along the depth. It packs nothing, which pays when the rows are few.
template <class T>
void add_dot_products(std::int64_t rows, std::int64_t columns, std::int64_t depth,
                      Matrix<const T> left, Matrix<const T> right, Matrix<T> output);

}  // namespace taper::kernels
