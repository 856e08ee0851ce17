#pragma once

#include <cstdint>

// One row of op::LayerNorm or its gradient, on adjacent f32 elements.
namespace taper::kernels {

struct RowStatistics {
  float mean;
  float inverse_deviation;
};

struct NormRow {
  const float* x;
  const float* weight;
  std::int64_t width;
};

RowStatistics layer_norm_row(const NormRow& row, const float* bias, double epsilon, float* y);

struct NormGradients {
  float* x;       ///< Written.
  float* weight;  ///< Added to.
  float* bias;    ///< Added to.
};

void layer_norm_gradient_row(const NormRow& row, RowStatistics statistics, const float* y_gradient,
                             const NormGradients& gradients);

}  // namespace taper::kernels
