#include "codegen/elements.hpp"

#include "base/element.hpp"

namespace taper::codegen {
namespace {

std::int64_t infinity_bits(Type type) {
  return is_wide(type) ? 0x7FF0'0000'0000'0000 : 0x7F80'0000;
}

Value to_bf16(Value x) {
  const Value bits = reinterpret(Type::u32, x);
  return select(is_nan(x), 0x7FC0, (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
}

Value saturated(DType dtype, Value x) {
  const Type type = compute_type(dtype);
  if (dtype == DType::u8) return convert(type, clamp(select(is_nan(x), 0, x), 0, 255));
  const double bound = is_wide(type) ? 0x1p63 : 0x1p31;
  const Value is_outside = is_nan(x) | (abs(x) >= bound);
  const Value limit = select(is_nan(x), 0, select(x < 0, lowest(type), highest(type)));
  return select(is_outside, limit, convert(type, select(is_outside, 0, x)));
}

}  // namespace

Type compute_type(DType dtype) {
  if (dtype == DType::boolean) return Type::boolean;
  if (is_floating_point(dtype)) return dtype == DType::f64 ? Type::f64 : Type::f32;
  return dtype == DType::i64 ? Type::i64 : Type::i32;
}

Type stored_type(DType dtype) { return size_of(dtype) < 4 ? Type::u32 : compute_type(dtype); }

DType partial_dtype(DType dtype) { return is_half(dtype) ? DType::f32 : dtype; }

Value decode(DType dtype, Value stored) {
  if (dtype == DType::f16) return from_f16(stored);
  if (dtype == DType::bf16) return reinterpret(Type::f32, stored << 16);
  return convert(compute_type(dtype), stored);
}

Value encode(DType dtype, Value value) {
  value = typed(compute_type(dtype), value);
  if (dtype == DType::f16) return to_f16(value);
  if (dtype == DType::bf16) return to_bf16(value);
  return convert(stored_type(dtype), dtype == DType::u8 ? value & 255 : value);
}

Value rounded(DType dtype, Value value) {
  return dtype == DType::boolean ? value : decode(dtype, encode(dtype, value));
}

Value cast(DType dtype, Value value) {
  if (is_real(value.type) && dtype == DType::boolean) return magnitude_of(value) != 0;
  if (is_real(value.type) && !is_floating_point(dtype)) return saturated(dtype, value);
  return rounded(dtype, convert(compute_type(dtype), value));
}

Value lowest(Type type) {
  if (is_real(type)) return typed(type, -kInfinity);
  if (type == Type::boolean) return typed(type, false);
  return typed(type, is_wide(type) ? INT64_MIN : INT32_MIN);
}

Value highest(Type type) {
  if (is_real(type)) return typed(type, kInfinity);
  if (type == Type::boolean) return typed(type, true);
  return typed(type, is_wide(type) ? INT64_MAX : INT32_MAX);
}

Value bits_of(Value x) { return reinterpret(is_wide(x.type) ? Type::i64 : Type::i32, x); }

Value magnitude_of(Value x) {
  const Value bits = bits_of(x);
  return bits & highest(bits.type);
}

Value is_nan(Value x) {
  return is_real(x.type) ? magnitude_of(x) > infinity_bits(x.type) : typed(Type::boolean, false);
}

Value is_finite(Value x) { return magnitude_of(x) < infinity_bits(x.type); }

Value with_sign_of(Value magnitude, Value sign) {
  const Value bits = bits_of(sign);
  return reinterpret(magnitude.type, magnitude_of(magnitude) | (bits & lowest(bits.type)));
}

Value displaces(bool seeks_largest, Value candidate, Value best) {
  if (best.type == Type::boolean) return seeks_largest ? candidate : !candidate;
  const Value is_better = seeks_largest ? best < candidate : candidate < best;
  return is_real(best.type) ? (is_nan(candidate) | is_better) & !is_nan(best) : is_better;
}

}  // namespace taper::codegen
