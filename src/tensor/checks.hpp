#pragma once

#include <cstdint>
#include <string_view>

#include "taper/error.hpp"
#include "taper/ops/creation.hpp"
#include "taper/tensor.hpp"

// The front end's checks on arguments. `op` is the name that starts an error's message.
namespace taper {

[[noreturn]] void fail_undefined(std::string_view op);

inline void require_defined(std::string_view op, const Tensor& tensor) {
  if (!tensor.defined()) fail_undefined(op);
}

void require_floating(std::string_view op, const Tensor& tensor);
void require_same_device(std::string_view op, const Tensor& first, const Tensor& second);
/// The same device and dtype.
void require_alike(std::string_view op, const Tensor& first, const Tensor& second);
/// If `operand` is defined, it is like `input` and has this shape.
void require_parameter(std::string_view op, std::string_view role, const Tensor& operand,
                       const Tensor& input, const Shape& shape);
void require_broadcasts_to(std::string_view op, const Shape& shape, const Shape& target);
/// i32 or i64.
void require_index_dtype(std::string_view op, const Tensor& index);
/// Every value is in [0, size). Waits for the device.
void require_indices_below(std::string_view op, const Tensor& index, std::int64_t size);
/// Positions along an axis of this size fit in i32.
void require_countable(std::string_view op, std::int64_t size);

/// `value` as a constant of `dtype`, which must hold it exactly if it is not floating point.
Scalar checked_scalar(std::string_view op, const Scalar& value, DType dtype);
/// A tensor like `other`: the operand's own, or its number at rank 0.
Tensor checked_operand(std::string_view op, const Operand& operand, const Tensor& other);

/// An axis in [0, rank), where rank 0 counts as rank 1.
int checked_axis_or_scalar(std::string_view op, std::int64_t axis, const Tensor& tensor);
/// A bit for each of `axes`, which are in range as above, and distinct.
unsigned checked_axes(std::string_view op, const Axes& axes, const Shape& shape);

[[noreturn]] void rethrow_as(std::string_view op, const Error& error);

/// Runs an op that is made of others, and puts its name in place of theirs in any error.
template <class Body>
auto as_op(std::string_view op, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    rethrow_as(op, error);
  }
}

inline TensorOptions options_of(const Tensor& tensor) { return {tensor.dtype(), tensor.device()}; }

/// f16 and bf16 as f32, so that an op of several steps rounds only once.
Tensor widened(const Tensor& tensor);

/// Rank 0 as one element on one axis.
inline Tensor at_least_1d(const Tensor& tensor) {
  return tensor.rank() == 0 ? tensor.unsqueeze(0) : tensor;
}

}  // namespace taper
