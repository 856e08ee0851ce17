#pragma once

#include <cstdint>

#include "kernels/matrix/matrix.hpp"
#include "taper/backend.hpp"

namespace taper::cpu {

class Epilogue;

/// One matrix for each index of some leading axes.
template <class T>
struct MatrixBatch {
  kernels::Matrix<const T> first;
  Shape shape;
  Strides strides;

  /// The matrices are the last two axes.
  static MatrixBatch of(const backend::View& view) {
    const int leading = view.shape().rank() - 2;
    const auto head = [&](const Shape& all) { return Shape(std::span(all.begin(), leading)); };
    return {{view.data<const T>(), view.strides()[leading], view.strides()[leading + 1]},
            head(view.shape()),
            head(view.strides())};
  }

  /// Leading axes are counted through in row-major order.
  kernels::Matrix<const T> operator[](std::int64_t index) const {
    kernels::Matrix<const T> matrix = first;
    for (int axis = shape.rank() - 1; index > 0; --axis) {
      matrix.data += index % shape[axis] * strides[axis];
      index /= shape[axis];
    }
    return matrix;
  }
  MatrixBatch transposed() const { return {first.transposed(), shape, strides}; }
};

/// For each index of the batch, which both operands share:
/// output [rows, columns] = left [rows, depth] times right [depth, columns] + bias.
template <class T>
struct Gemm {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;
  MatrixBatch<T> left;
  MatrixBatch<T> right;
  const T* bias = nullptr;  ///< One value a column, adjacent; or null.
  T* output = nullptr;      ///< Contiguous.
  /// Its columns are the output's. It may be null.
  const Epilogue* epilogue = nullptr;
};

/// For float and double. The order of every sum depends on the operands' layouts and the CPU
/// target alone, so the thread count never changes a result.
template <class T>
void run(const Gemm<T>& gemm);

}  // namespace taper::cpu
