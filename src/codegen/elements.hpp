#pragma once

#include <limits>

#include "codegen/builder.hpp"
#include "taper/dtype.hpp"

// How each dtype is stored and computed with. Shader compilers may assume that there is no NaN, so
// everything here tells one by its bits.
namespace taper::codegen {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// f32 for f16 and bf16, i32 for u8, and otherwise the dtype's own.
Type compute_type(DType dtype);
/// Buffer::type for the dtype.
Type stored_type(DType dtype);
/// The dtype that holds a sum in progress.
DType partial_dtype(DType dtype);

Value decode(DType dtype, Value stored);
/// Rounds or wraps the value to the dtype.
Value encode(DType dtype, Value value);
/// The value as it would be after a store and a load.
Value rounded(DType dtype, Value value);
/// MapOp::cast.
Value cast(DType dtype, Value value);

/// Infinities for a real type.
Value lowest(Type type);
Value highest(Type type);

/// A real's bits, as the signed integer of its size.
Value bits_of(Value x);
/// The bits of its absolute value, which are in the same order.
Value magnitude_of(Value x);
/// False for any type but a real one.
Value is_nan(Value x);
Value is_finite(Value x);
Value with_sign_of(Value magnitude, Value sign);

/// Whether `candidate` displaces `best` in a search for the largest or the smallest, which the
/// first NaN wins.
Value displaces(bool seeks_largest, Value candidate, Value best);

}  // namespace taper::codegen
