#pragma once

#include "conformance/op.hpp"
#include "taper/testing.hpp"

// How far an element may be from its exact value. e is the epsilon of the dtype that the op
// computes in, which is f32 for f16 and bf16, and n is `length`, the number of terms behind the
// element.
namespace taper::conformance {

/// 8 e sqrt(n) (|expected| + s), where s is 0, 1 or sqrt(n) as the rounding is relative, an
/// average's or a sum's; and one rounding to f16 or bf16.
testing::Tolerance value_bounds(Rounding rounding, DType dtype, double length);

/// Twice that, with s at least 1 and raised by the root mean square of `expected`, since a rule
/// takes several steps. In f16 and bf16 each step rounds, and `fan_out` such values are added up;
/// unless the op is a sum, each is about 1/n in size, as in the gradient of a mean.
testing::Tolerance gradient_bounds(Rounding rounding, DType dtype, double length, double fan_out,
                                   const Tensor& expected);

testing::Tolerance times(double factor, const testing::Tolerance& bounds);

}  // namespace taper::conformance
