#pragma once

#include <cstddef>
#include <cstdint>

namespace taper::bench {

/// Loops that do nothing but use one resource. Each returns a value that depends on all its work.
struct CeilingLoops {
  /// Independent f32 multiply-adds in registers: `flops_per_step` operations, `steps` times.
  float (*multiply_add)(std::int64_t steps, float factor);
  double flops_per_step;
  /// Reads `count` values, a multiple of 64.
  float (*sum)(const float* values, std::size_t count);
};

/// For the instruction set that the `cpu` backend uses.
CeilingLoops ceiling_loops();

}  // namespace taper::bench
