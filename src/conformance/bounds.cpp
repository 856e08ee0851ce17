#include "conformance/bounds.hpp"

#include <algorithm>
#include <cmath>

namespace taper::conformance {
namespace {

double compute_epsilon(DType dtype) { return dtype == DType::f64 ? 0x1p-52 : 0x1p-23; }

double half_epsilon(DType dtype) {
  return dtype == DType::f16 ? 0x1p-10 : dtype == DType::bf16 ? 0x1p-7 : 0;
}

/// Hardware may flush what is smaller to zero; f16 has to keep its subnormals.
double least_kept(DType dtype) {
  return dtype == DType::f64 ? 0x1p-1022 : dtype == DType::f16 ? 0x1p-24 : 0x1p-126;
}

double root_mean_square(const Tensor& tensor) {
  double total = 0;
  for (const double value : tensor.to_vector<double>()) {
    if (std::isfinite(value)) total += value * value;
  }
  return std::sqrt(total / static_cast<double>(std::max<std::int64_t>(tensor.numel(), 1)));
}

}  // namespace

testing::Tolerance value_bounds(Rounding rounding, DType dtype, double length) {
  if (rounding == Rounding::exact || !is_floating_point(dtype)) return {0, 0};
  const double growth = std::sqrt(std::max(length, 1.0));
  const double relative = 8 * compute_epsilon(dtype) * growth;
  const double terms = rounding == Rounding::sum ? growth : rounding == Rounding::average ? 1 : 0;
  return {relative + half_epsilon(dtype), (relative * terms) + least_kept(dtype)};
}

testing::Tolerance gradient_bounds(Rounding rounding, DType dtype, double length, double fan_out,
                                   const Tensor& expected) {
  const double growth = std::sqrt(std::max(length * fan_out, 1.0));
  const double relative = 16 * compute_epsilon(dtype) * growth;
  const double typical = root_mean_square(expected);
  const double terms = typical + (rounding == Rounding::sum ? growth : 1);
  const double share = rounding == Rounding::sum ? 1 : 1 / std::max(length, 1.0);
  const double rounded_terms = typical + (share * std::sqrt(std::max(fan_out, 1.0)));
  return {relative + (2 * half_epsilon(dtype)),
          (relative * terms) + (2 * half_epsilon(dtype) * rounded_terms)};
}

testing::Tolerance times(double factor, const testing::Tolerance& bounds) {
  return {factor * *bounds.rtol, factor * *bounds.atol};
}

}  // namespace taper::conformance
