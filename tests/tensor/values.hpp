#pragma once

#include <vector>

#include "taper/taper.hpp"
#include "tensor/access.hpp"

namespace taper::test {

using Floats = std::vector<float>;

inline Floats values(const Tensor& tensor) { return tensor.to_vector<float>(); }

/// 0, 1, 2... as f32.
inline Tensor counting(const Shape& shape) {
  return arange(shape.numel(), {.dtype = DType::f32}).reshape(shape);
}

/// Identifies a tensor's storage.
inline const void* buffer_of(const Tensor& tensor) { return view_of(tensor).buffer; }

}  // namespace taper::test
