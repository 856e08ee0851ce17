#pragma once

#include <cstdint>

#include "kernels/matrix/matrix.hpp"
#include "kernels/matrix/multiply.hpp"

// Copies into the layouts that the products read, for T float or double.
namespace taper::kernels {

/// Copies [rows, columns] into rows of adjacent elements, `stride` apart.
template <class T>
void copy_matrix(Matrix<const T> source, std::int64_t rows, std::int64_t columns, T* destination,
                 std::int64_t stride);

/// Copies [depth, columns] into panels, each one run of memory. The buffer has room for `depth`
/// rows of a whole number of panels.
template <class T>
Panels<T> pack_panels(Matrix<const T> source, std::int64_t depth, std::int64_t columns, T* buffer);

}  // namespace taper::kernels
