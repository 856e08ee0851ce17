#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backends/cpu/map_program.hpp"
#include "taper/backend.hpp"

namespace taper::cpu {

/// A map in place on a kernel's output, which the kernel applies to each part as it finishes that,
/// while it is in the cache. The output is seen as a matrix, whose columns are its last few axes.
class Epilogue {
 public:
  /// The first of `inputs` is the output. They must outlive this.
  Epilogue(backend::Expr expr, std::span<const backend::View> inputs, int column_axes);

  /// Whether every input steps evenly along the columns, without which it cannot be applied.
  bool is_even() const { return columns_.rank() == 1; }

  /// `first` points into the output. Any thread may call this, but only once for an element.
  void apply(const void* first, std::int64_t rows, std::int64_t columns) const;

 private:
  MapProgram program_;
  std::span<const backend::View> inputs_;
  Shape rows_;
  Shape columns_;
  std::vector<Strides> row_strides_;
  std::vector<Strides> column_strides_;
};

}  // namespace taper::cpu
