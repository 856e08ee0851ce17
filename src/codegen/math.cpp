#include "codegen/math.hpp"

#include <cmath>
#include <numbers>

#include "codegen/elements.hpp"
#include "codegen/polynomial.hpp"

namespace taper::codegen {
namespace {

struct Format {
  Type integer;
  int fraction_bits;
  int bias;
  /// ln 2 in two parts, the first so short that its product with any exponent is exact.
  double ln2_high;
  double ln2_low;
  double exp_saturates;  ///< Past this exp is 0 or infinite; half its power of two is still normal.
  double exp_overflows;
  double erf_saturates;
  double erfc_vanishes;
};

constexpr Format kSingle{Type::i32, 23, 127, 0x1.62e4p-1, 0x1.7f7d1cp-20, 150, 89, 4, 10.1};
constexpr Format kDouble{Type::i64, 52, 1023, 0x1.62e42fefa4p-1, -0x1.8432a1b0e2634p-43, 1000,
                         710,       6,  27.3};

const Format& format_of(Value x) { return x.type == Type::f64 ? kDouble : kSingle; }

Value or_nan_of(Value x, Value result) { return select(is_nan(x), x, result); }

/// `exponent` is an i32 in the type's normal range.
Value two_to(Type type, Value exponent) {
  const Format& format = type == Type::f64 ? kDouble : kSingle;
  return reinterpret(type, convert(format.integer, exponent + format.bias) << format.fraction_bits);
}

/// (e^r - 1 - r) / r^2.
long double exp_remainder(long double r) {
  long double total = 1;
  for (int k = 24; k > 2; --k) total = 1 + (total * r / k);
  return total / 2;
}

/// (2 atanh(s) - 2s) / s^3, of s^2.
long double log_remainder(long double square) {
  long double total = 0;
  for (int k = 41; k > 1; k -= 2) total = (total * square) + (2.0L / k);
  return total;
}

/// e^x = 2^exponent (1 + excess).
struct Exponential {
  Value exponent;
  Value excess;
};

/// Of high + low, where `low` is much the smaller, if there is one.
Exponential exponential(Value high, const Value* low = nullptr) {
  const Format& format = format_of(high);
  const Value n = round((low != nullptr ? high + *low : high) * std::numbers::log2e);
  Value r = as_computed(multiply_add(n, -format.ln2_high, high));
  if (low != nullptr) r = as_computed(r + *low);
  r = multiply_add(n, -format.ln2_low, r);
  const Value remainder = approximate({exp_remainder, -0.35, 0.35, 2}, r);
  return {convert(Type::i32, n), multiply_add(r * r, remainder, r)};
}

/// In two steps, since the power of two alone may overflow where the result does not.
Value value_of(const Exponential& e) {
  const Type type = e.excess.type;
  const Value half = e.exponent >> 1;
  return as_computed((e.excess + 1) * two_to(type, half)) * two_to(type, e.exponent - half);
}

/// |x| = 2^exponent (1 + excess), with 1 + excess within a factor of sqrt(2) of 1.
struct Decomposed {
  Value exponent;
  Value excess;
};

Decomposed decomposed(Value x) {
  const Format& format = format_of(x);
  const std::int64_t unit = std::int64_t{1} << format.fraction_bits;
  const std::int64_t root_half = x.type == Type::f64 ? 0x3FE6'A09E'667F'3BCD : 0x3F35'04F3;
  const Value magnitude = magnitude_of(x);
  const Value is_subnormal = magnitude < unit;
  const Value above =
      select(is_subnormal, bits_of(convert(x.type, magnitude)), magnitude) - root_half;
  const Value exponent =
      convert(Type::i32, above >> format.fraction_bits) -
      select(is_subnormal, typed(Type::i32, format.bias + format.fraction_bits - 1), 0);
  return {convert(x.type, exponent),
          as_computed(reinterpret(x.type, (above & (unit - 1)) + root_half) - 1)};
}

/// log(1 + f) = 2s + s times this, for s = f / (2 + f).
Value log_correction(Value s, double tolerance) {
  const Value square = s * s;
  return square * approximate({log_remainder, 0, 0.03, tolerance}, square);
}

/// The leading half of the significand, so that the product of two is exact.
Value upper_half(Value x) {
  const int dropped = (format_of(x).fraction_bits + 2) / 2;
  return reinterpret(x.type, bits_of(x) & -(std::int64_t{1} << dropped));
}

/// |x|^y for finite x and y. An error in the logarithm grows with y, so it is kept in two parts.
Value positive_power(Value x, Value y) {
  const Format& format = format_of(x);
  const auto [exponent, f] = decomposed(x);
  const Value s = f / (f + 2);
  const Value s_high = upper_half(s);
  const Value f_high = upper_half(f);
  const Value residue = as_computed(as_computed(f - (s_high * 2)) - (s_high * f_high));
  const Value s_low = (residue - (s_high * as_computed(f - f_high))) / (f + 2);
  const Value tail =
      as_computed((s_low * 2) + (s * log_correction(s, 0.25)) + (exponent * format.ln2_low));
  const Value whole = as_computed(exponent * format.ln2_high);
  const Value log_high = upper_half(whole + (s_high * 2) + tail);
  const Value log_low = as_computed(as_computed(whole - log_high) + (s_high * 2)) + tail;

  const Value y_high = upper_half(y);
  const Value high = y_high * log_high;
  const Value low = select(abs(high) < format.exp_saturates,
                           (as_computed(y - y_high) * log_high) + (y * as_computed(log_low)), 0);
  return value_of(exponential(clamp(high, -format.exp_saturates, format.exp_saturates), &low));
}

/// erf(x) / x, of x^2.
long double erf_ratio(long double square) {
  return std::erf(std::sqrt(square)) / std::sqrt(square);
}

/// (x + 3) e^(x^2) erfc(x), of (x - 3) / (x + 3).
long double scaled_erfc(long double t) {
  const long double x = 3 * (1 + t) / (1 - t);
  return (x + 3) * std::exp(x * x) * std::erfc(x);
}

/// For x from `low` on. It stays at its value at `high`.
Value erfc_between(double low, double high, double tolerance, Value x) {
  x = min(x, high);
  const Value inverse = 1 / (x + 3);
  const Fit fit{scaled_erfc, (low - 3) / (low + 3), (high - 3) / (high + 3), tolerance};
  return approximate(fit, (x - 3) * inverse) * inverse * value_of(exponential(-(x * x)));
}

}  // namespace

Value exp(Value x) {
  if (has_math_library()) return call("exp", {x});
  const double limit = format_of(x).exp_saturates;
  return or_nan_of(x, value_of(exponential(clamp(x, -limit, limit))));
}

Value expm1(Value x) {
  if (has_math_library()) return call("expm1", {x});
  const auto [exponent, excess] = exponential(clamp(x, -40, format_of(x).exp_overflows));
  const Value half = two_to(x.type, exponent - 1);
  const Value result = as_computed(multiply_add(half, excess, as_computed(half - 0.5))) * 2;
  return select(is_nan(x) | (abs(x) < 0x1p-60), x, result);
}

Value log(Value x) {
  if (has_math_library()) return call("log", {x});
  const Format& format = format_of(x);
  const auto [exponent, f] = decomposed(x);
  const Value s = f / (f + 2);
  const Value small = (s * (log_correction(s, 8) - f)) + (exponent * format.ln2_low);
  const Value result = multiply_add(exponent, format.ln2_high, as_computed(as_computed(small) + f));
  return select(magnitude_of(x) == 0, -kInfinity,
                select(bits_of(x) < 0, kNan, select(is_finite(x), result, x)));
}

Value log1p(Value x) {
  if (has_math_library()) return call("log1p", {x});
  const Value sum = as_computed(x + 1);
  const Value lost = as_computed(x - as_computed(sum - 1));
  const Value result = log(sum);
  return select(is_finite(result), result + (lost / sum), result);
}

Value pow(Value x, Value y) {
  if (has_math_library()) return call("pow", {x, y});
  const Value is_zero = magnitude_of(x) == 0;
  const Value is_ordinary = is_finite(x) & is_finite(y) & !is_zero;
  const Value extreme = select((abs(x) > 1) == (y > 0), typed(x.type, kInfinity), 0);
  const Value size = select(abs(x) == 1, 1, select(is_ordinary, positive_power(x, y), extreme));
  const Value is_whole = floor(y) == y;
  const Value is_odd = is_whole & (floor(y * 0.5) * 2 != y);
  const Value is_undefined = is_nan(x) | is_nan(y) | (is_ordinary & (bits_of(x) < 0) & !is_whole);
  const Value is_one = (magnitude_of(y) == 0) | ((x == 1) & !is_nan(x));
  return select(is_one, 1, select(is_undefined, kNan, select(is_odd, with_sign_of(size, x), size)));
}

Value tanh(Value x) {
  if (has_math_library()) return call("tanh", {x});
  const Value t = expm1(min(abs(x), 20) * 2);
  // Near 1 the distance from it is the accurate part, and the derivative 1 - y^2 depends on it.
  const Value is_large = t > 2;
  const Value ratio = select(is_large, 2, t) / (t + 2);
  return or_nan_of(x, with_sign_of(select(is_large, 1 - ratio, ratio), x));
}

Value erf(Value x) {
  if (has_math_library()) return call("erf", {x});
  const Value near = x * approximate({erf_ratio, 0, 1}, x * x);
  const Value far = 1 - erfc_between(1, format_of(x).erf_saturates, 1, abs(x));
  return or_nan_of(x, select(abs(x) < 1, near, with_sign_of(far, x)));
}

Value erfc(Value x) {
  if (has_math_library()) return call("erfc", {x});
  const double limit = format_of(x).erfc_vanishes;
  const Value tail = select(abs(x) < limit, erfc_between(0, limit, 0.25, abs(x)), 0);
  return or_nan_of(x, select(x < 0, 2 - tail, tail));
}

}  // namespace taper::codegen
