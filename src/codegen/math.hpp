#pragma once

#include "codegen/builder.hpp"

// As in <cmath>, for f32 and f64. A shading language's own versions may be off by a part in a
// thousand, leave NaN and infinities unspecified, and lack f64, so unless the device has C's
// library these are built from arithmetic.
namespace taper::codegen {

Value exp(Value x);
Value expm1(Value x);
Value log(Value x);
Value log1p(Value x);
Value pow(Value x, Value y);
Value tanh(Value x);
Value erf(Value x);
Value erfc(Value x);
Value sin(Value x);
Value cos(Value x);

}  // namespace taper::codegen
