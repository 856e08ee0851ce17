#pragma once

#include "taper/tensor.hpp"

// Floating point only, except relu. NaN stays NaN.
namespace taper {

Tensor relu(Tensor input);
Tensor leaky_relu(Tensor input, double negative_slope = 0.01);
/// `weight` holds one slope, or one for each entry of axis 1.
Tensor prelu(const Tensor& input, const Tensor& weight);
Tensor elu(Tensor input, double alpha = 1);
/// x (1 + erf(x / sqrt 2)) / 2.
Tensor gelu(Tensor input);
Tensor sigmoid(Tensor input);
/// x sigmoid(x).
Tensor silu(Tensor input);
/// log(1 + exp(beta x)) / beta, or x where beta x is above `threshold`.
Tensor softplus(const Tensor& input, double beta = 1, double threshold = 20);

/// A line that holds NaN or +inf, or only -inf, comes out as NaN.
Tensor softmax(const Tensor& input, int axis);
Tensor log_softmax(const Tensor& input, int axis);
/// exp(x) / (1 + sum of exp(x)).
Tensor quiet_softmax(const Tensor& input, int axis);

}  // namespace taper
