#include <array>
#include <cmath>
#include <numbers>

#include "codegen/elements.hpp"
#include "codegen/math.hpp"
#include "codegen/polynomial.hpp"

namespace taper::codegen {
namespace {

/// The binary fraction 1 / (2 pi), as far as the largest f64 needs it.
constexpr std::array<std::uint32_t, 37> kTurnsInARadian = {
    0x28BE60DB, 0x9391054A, 0x7F09D5F4, 0x7D4D3770, 0x36D8A566, 0x4F10E410, 0x7F9458EA, 0xF7AEF158,
    0x6DC91B8E, 0x909374B8, 0x01924BBA, 0x82746487, 0x3F877AC7, 0x2C4A69CF, 0xBA208D7D, 0x4BAED121,
    0x3A671C09, 0xAD17DF90, 0x4E64758E, 0x60D4CE7D, 0x272117E2, 0xEF7E4A0E, 0xC7FE25FF, 0xF7816603,
    0xFBCBC462, 0xD6829B47, 0xDB4D9FB3, 0xC9F2C26D, 0xD3D18FD9, 0xA797FA8B, 0x5D49EEB1, 0xFAF97C5E,
    0xCF41CE7D, 0xE294A4BA, 0x9AFED7EC, 0x47E35742, 0x1580CC11};

/// An angle as a number of right angles, an i32, and what is left over.
struct Angle {
  Value quadrant;
  Value rest;
};

/// pi / 2 is taken in three parts, of which the first two give exact products.
Angle reduce_small_angle(Value x) {
  constexpr std::array kSingleParts = {0x1.922p+0, -0x1.2aeep-18, -0x1.e973dcp-35};
  constexpr std::array kDoubleParts = {0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2e037073p-69};
  const Value n = round(x * (2 / std::numbers::pi));
  for (const double part : x.type == Type::f64 ? kDoubleParts : kSingleParts) {
    x = as_computed(multiply_add(n, -part, x));
  }
  return {convert(Type::i32, n), x};
}

/// Payne and Hanek's way: of the significand times 1 / (2 pi), only the digits near the point
/// matter. A digit is half a word, so that the product of two fits.
Angle reduce_large_angle(Value x) {
  constexpr int kDigits = 6;
  constexpr int kLeadingZeros = 2;
  const bool is_double = x.type == Type::f64;
  const Type word = is_double ? Type::u64 : Type::u32;
  const int width = is_double ? 32 : 16;
  const int fraction_bits = is_double ? 52 : 23;
  const int bias = is_double ? 1023 : 127;
  const std::uint64_t mask = (std::uint64_t{1} << width) - 1;
  const std::uint64_t unit = std::uint64_t{1} << fraction_bits;
  const auto table = [&](int digit) -> std::uint64_t {
    const int bit = (digit - kLeadingZeros) * width;
    return bit < 0 ? 0 : (kTurnsInARadian[bit / 32] >> (32 - width - (bit % 32))) & mask;
  };

  const Value bits = reinterpret(word, x);
  const Value significand = (bits & (unit - 1)) | unit;
  const int first_bit = (kLeadingZeros * width) - bias - fraction_bits;
  const auto [skipped, shift] =
      divide(convert(Type::i32, bits >> fraction_bits) + first_bit, width);
  const int most_skipped = ((2 * bias) + first_bit) / width;
  std::array<Value, kDigits> window;
  for (int i = 0; i < kDigits; ++i) {
    Value pair = typed(word, 0);
    for (int skip = 0; skip <= most_skipped; ++skip) {
      pair = select(skipped == skip, (table(skip + i) << width) | table(skip + i + 1), pair);
    }
    window[i] = (pair << shift) >> width;
  }

  // The product's fraction, from the last digit up.
  std::array<Value, kDigits> turns;
  Value low_carry = typed(word, 0);
  Value high_carry = low_carry;
  for (int i = kDigits - 1; i >= 0; --i) {
    Value digit = (window[i] * (significand & mask)) + low_carry;
    low_carry = digit >> width;
    if (i + 1 < kDigits) {
      digit = (window[i + 1] * (significand >> width)) + (digit & mask) + high_carry;
      high_carry = digit >> width;
    }
    turns[i] = digit & mask;
  }

  const Value quadrant = (turns[0] + (std::uint64_t{1} << (width - 3))) >> (width - 2);
  Value rest = convert(x.type, turns[0]) - convert(x.type, quadrant << (width - 2));
  for (int i = 1; i < kDigits; ++i) {
    rest = multiply_add(convert(x.type, turns[i]), std::ldexp(1.0, -i * width), as_computed(rest));
  }
  return {convert(Type::i32, quadrant),
          as_computed(rest) * std::ldexp(2 * std::numbers::pi, -width)};
}

/// The sum of (-u)^k / (2k + kFirst)!, of u.
template <int kFirst>
long double alternating_series(long double u) {
  long double total = 1;
  for (int n = kFirst + 24; n > kFirst; n -= 2) total = 1 - (total * u / (n * (n - 1)));
  return total / std::tgamma(kFirst + 1.0L);
}

/// The sine of |x| and so many right angles.
Value shifted_sine(Value x, int right_angles) {
  const Value size = select(is_finite(x), abs(x), 0);
  const double large = x.type == Type::f64 ? 0x1p20 : 0x1p8;
  const Angle small = reduce_small_angle(min(size, large));
  const Variable quadrant(small.quadrant);
  const Variable rest(small.rest);
  when(size > large, [&] {
    const Angle angle = reduce_large_angle(size);
    quadrant.set(angle.quadrant);
    rest.set(angle.rest);
  });
  const Value r = rest;
  const Value square = r * r;
  const Value sine = r - (r * square * approximate({alternating_series<3>, 0, 0.62, 1}, square));
  const Value cosine = 1 - (square * approximate({alternating_series<2>, 0, 0.62, 0.5}, square));
  const Value turn = quadrant + right_angles;
  const Value result = select((turn & 1) == 0, sine, cosine);
  return select(is_finite(x), select((turn & 2) == 0, result, -result), kNan);
}

}  // namespace

Value sin(Value x) {
  if (has_math_library()) return call("sin", {x});
  const Value result = shifted_sine(x, 0);
  return select(bits_of(x) < 0, -result, result);
}

Value cos(Value x) { return has_math_library() ? call("cos", {x}) : shifted_sine(x, 1); }

}  // namespace taper::codegen
