#pragma once

#include <cstdint>

#include "taper/backend/composite.hpp"

namespace taper::kernels {

/// op::MaxPool2d on contiguous f32 planes. Every window holds an element, and positions along a
/// row, padding and 16 further strides included, fit an i32.
struct MaxPool {
  const float* x;
  float* y;
  std::int32_t* indices;  ///< Or null.
  std::int64_t planes;
  op::Pair input_size;
  op::Pair output_size;
  op::Window window;
};

/// Writes the output's rows [begin, end), numbered through all planes.
void max_pool_rows(const MaxPool& pool, std::int64_t begin, std::int64_t end);

}  // namespace taper::kernels
