#pragma once

#include <optional>

#include "taper/tensor.hpp"

// Operands broadcast, and share a dtype and a device. An rvalue's storage may be reused.
namespace taper {

// Any dtype but bool. Integers wrap.

Tensor operator+(const Operand& left, const Operand& right);
Tensor operator-(const Operand& left, const Operand& right);
Tensor operator*(const Operand& left, const Operand& right);
/// Integers truncate, and throw on a zero divisor.
Tensor operator/(const Operand& left, const Operand& right);
Tensor operator-(Tensor input);
Tensor abs(Tensor input);
/// -1, 0 or 1; 0 for NaN.
Tensor sign(Tensor input);
/// NaN wins. Equal operands share the gradient.
Tensor minimum(const Operand& left, const Operand& right);
Tensor maximum(const Operand& left, const Operand& right);
/// At least one bound is needed; `max` wins if they cross. NaN stays.
Tensor clamp(const Tensor& input, std::optional<Scalar> min, std::optional<Scalar> max = {});
Tensor floor(Tensor input);
Tensor ceil(Tensor input);
/// Halves go to the even neighbour.
Tensor round(Tensor input);
/// As std::pow. An integer base needs a number as its exponent, whole and not negative.
Tensor pow(const Operand& base, const Operand& exponent);

// Floating point only.

Tensor reciprocal(Tensor input);
Tensor sqrt(Tensor input);
Tensor rsqrt(Tensor input);
Tensor exp(Tensor input);
Tensor expm1(Tensor input);
Tensor log(Tensor input);
Tensor log1p(Tensor input);
Tensor sin(Tensor input);
Tensor cos(Tensor input);
Tensor tanh(Tensor input);
Tensor erf(Tensor input);

// From any dtype to bool. Of the comparisons, only != holds for NaN.

Tensor operator==(const Operand& left, const Operand& right);
Tensor operator!=(const Operand& left, const Operand& right);
Tensor operator<(const Operand& left, const Operand& right);
Tensor operator<=(const Operand& left, const Operand& right);
Tensor operator>(const Operand& left, const Operand& right);
Tensor operator>=(const Operand& left, const Operand& right);
Tensor isnan(const Tensor& input);
Tensor isinf(const Tensor& input);
Tensor isfinite(const Tensor& input);

struct CloseOptions {
  double rtol = 1e-5;
  double atol = 1e-8;
  bool equal_nan = false;
};

/// |input - other| <= atol + rtol * |other|. An infinity is close only to itself.
Tensor isclose(const Tensor& input, const Tensor& other, const CloseOptions& options = {});
bool allclose(const Tensor& input, const Tensor& other, const CloseOptions& options = {});
/// Whether the shapes and all elements are equal.
bool equal(const Tensor& input, const Tensor& other);

// Masks, which are bool.

Tensor operator~(Tensor mask);
Tensor operator&(const Operand& left, const Operand& right);
Tensor operator|(const Operand& left, const Operand& right);
Tensor operator^(const Operand& left, const Operand& right);
/// Two numbers give f32.
Tensor where(const Tensor& condition, const Operand& if_true, const Operand& if_false);
/// `value` where `mask`, broadcast to the input, is true.
Tensor masked_fill(Tensor input, const Tensor& mask, Scalar value);

}  // namespace taper
