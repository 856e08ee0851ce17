#pragma once

#include <numbers>

// gelu from elementary tensor ops. These are templates so that a peer whose tensors have the same
// operators runs the very same expression.
namespace taper::app {

/// Abramowitz and Stegun 7.1.26, which holds for x >= 0.
template <class Tensor>
Tensor erf_of_positive(const Tensor& x) {
  const Tensor t = reciprocal(abs(x) * 0.3275911 + 1);
  const Tensor polynomial =
      ((((t * 1.061405429 - 1.453152027) * t + 1.421413741) * t - 0.284496736) * t + 0.254829592) *
      t;
  return -(polynomial * exp(-(x * x))) + 1;
}

template <class Tensor>
Tensor gelu_from_erf(const Tensor& x) {
  return x * (erf(x / std::numbers::sqrt2) + 1) / 2;
}

template <class Tensor>
Tensor gelu_from_custom_erf(const Tensor& x) {
  const Tensor scaled = x / std::numbers::sqrt2;
  return x * (where(scaled > 0, erf_of_positive(scaled), -erf_of_positive(-scaled)) + 1) / 2;
}

}  // namespace taper::app
