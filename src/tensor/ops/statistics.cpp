#include <algorithm>

#include "taper/ops/elementwise.hpp"
#include "tensor/autodiff/tape.hpp"
#include "tensor/checks.hpp"
#include "tensor/ops/reduction.hpp"

namespace taper {
namespace {

/// In f32 or f64. The mean comes first, as the one-pass formula cancels when the mean is large.
Tensor wide_variance(std::string_view op, const Tensor& input, const Axes& axes,
                     const VarianceOptions& options) {
  require_floating(op, input);
  const ReducedShape reduced(op, input, axes, options.keepdim);
  const Tensor x = widened(input);
  const double freedom = std::max(0.0, static_cast<double>(reduced.count) - options.correction);
  return pow(x - x.mean(axes, true), 2).sum(axes, options.keepdim) / freedom;
}

}  // namespace

Tensor Tensor::mean(const Axes& axes, bool keepdim) const {
  require_floating("mean", *this);
  const ReducedShape reduced("mean", *this, axes, keepdim);
  return (widened(*this).sum(axes, keepdim) / reduced.count).to(dtype_);
}

Tensor Tensor::var(const Axes& axes, const VarianceOptions& options) const {
  return wide_variance("var", *this, axes, options).to(dtype_);
}

Tensor Tensor::std(const Axes& axes, const VarianceOptions& options) const {
  const Tensor variance = wide_variance("std", *this, axes, options);
  if (!autodiff::is_recording(variance)) return sqrt(variance).to(dtype_);
  // The square root has no slope at 0; constant data gets a gradient of 0, not NaN.
  const Tensor is_constant = variance == 0;
  return where(is_constant, 0, sqrt(where(is_constant, 1, variance))).to(dtype_);
}

Tensor Tensor::logsumexp(const Axes& axes, bool keepdim) const {
  require_floating("logsumexp", *this);
  const ReducedShape reduced("logsumexp", *this, axes, keepdim);
  const Tensor x = widened(*this);
  if (reduced.count == 0) return log(x.sum(axes, keepdim)).to(dtype_);
  const Tensor largest = x.detach().amax(axes, true);
  const Tensor shift = where(isinf(largest), 0, largest);
  return (log(exp(x - shift).sum(axes, true)) + shift).reshape(reduced.result).to(dtype_);
}

}  // namespace taper
