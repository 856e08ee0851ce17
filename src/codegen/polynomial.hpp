#pragma once

#include "codegen/builder.hpp"

namespace taper::codegen {

/// A smooth function on an interval.
struct Fit {
  long double (*function)(long double);
  double low;
  double high;
  /// The error allowed, in epsilons of the function's typical value.
  double tolerance = 0.25;
};

/// The shortest polynomial in x that meets the fit in x's type. Its coefficients are found while
/// the kernel is built, so f32 and f64 share one source. The interval must be near 0.
Value approximate(const Fit& fit, Value x);

}  // namespace taper::codegen
