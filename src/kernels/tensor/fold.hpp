#pragma once

#include <cstdint>

#include "taper/dtype.hpp"

namespace taper::kernels {

enum class FoldOp : std::uint8_t { sum, prod, max, min };

inline constexpr std::int64_t kMaxFoldColumns = 2048;

/// Combines a block into running totals. Each of its rows is a run of adjacent elements, `stride`
/// after the one before.
using FoldLoop = void (*)(const void* block, std::int64_t stride, std::int64_t rows,
                          std::int64_t columns, void* totals);

struct Fold {
  DType element;     ///< What the loops read: f32, f64 or i64.
  DType total;       ///< f64 or i64.
  FoldLoop rows;     ///< One total for each row.
  FoldLoop columns;  ///< One total for each column, of kMaxFoldColumns at most.
  /// Gives totals the value that combines with any other to give that other.
  void (*reset)(void* totals, std::int64_t count);
};

/// How to reduce elements of this dtype, after a cast to Fold::element.
Fold find_fold(FoldOp op, DType dtype);

}  // namespace taper::kernels
