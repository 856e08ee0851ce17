#pragma once

#include <cstdint>

namespace taper::kernels {

/// Where the elements of a matrix lie. Strides are in elements, and may be zero or negative.
template <class T>
struct Matrix {
  T* data = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 1;

  T* at(std::int64_t row, std::int64_t column) const {
    return data + (row * row_stride + column * column_stride);
  }
  /// The part whose first element is this one.
  Matrix from(std::int64_t row, std::int64_t column) const {
    return {at(row, column), row_stride, column_stride};
  }
  Matrix transposed() const { return {data, column_stride, row_stride}; }
};

}  // namespace taper::kernels
