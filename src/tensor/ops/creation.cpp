#include "taper/ops/creation.hpp"

#include <cmath>
#include <vector>

#include "base/fail.hpp"
#include "base/shape_math.hpp"
#include "taper/ops/elementwise.hpp"
#include "tensor/access.hpp"
#include "tensor/checks.hpp"

namespace taper {
namespace {

Tensor filled(std::string_view op, const Shape& shape, const Scalar& value,
              const TensorOptions& options) {
  const DType dtype = options.dtype.value_or(DType::f32);
  const Scalar constant = checked_scalar(op, value, dtype);
  Tensor tensor = TensorAccess::allocate(op, shape, dtype, options.device);
  fill(tensor, constant);
  return tensor;
}

Tensor filled_like(std::string_view op, const Tensor& other, const Scalar& value) {
  require_defined(op, other);
  return filled(op, other.shape(), value, options_of(other));
}

/// The vector of value(0), value(1)..., worked out on the host so that every backend agrees.
template <class Value>
Tensor tabulate(std::string_view op, std::int64_t count, DType dtype, Device device,
                const Value& value) {
  using T = decltype(value(0));
  const Tensor host = TensorAccess::allocate(op, {count}, kDTypeOf<T>, Device("cpu"));
  T* values = view_of(host).data<T>();
  for (std::int64_t i = 0; i < count; ++i) values[i] = value(i);
  return as_op(op, [&] { return host.to(dtype).to(device); });
}

Tensor integer_range(std::int64_t start, std::int64_t end, std::int64_t step, DType dtype,
                     Device device) {
  // Unsigned, since the distance between two int64 values may not be one.
  const auto first = static_cast<std::uint64_t>(start);
  const auto stride = static_cast<std::uint64_t>(step);
  const std::uint64_t distance = static_cast<std::uint64_t>(end) - first;
  const auto value = [&](std::uint64_t i) {
    return static_cast<std::int64_t>(first + (i * stride));
  };
  std::uint64_t count = 0;
  if (distance != 0) count = 1 + (step > 0 ? (distance - 1) / stride : (-distance - 1) / -stride);
  if (count > 0) {
    checked_scalar("arange", start, dtype);
    checked_scalar("arange", value(count - 1), dtype);
  }
  return tabulate("arange", static_cast<std::int64_t>(count), dtype, device, value);
}

}  // namespace

Tensor empty(const Shape& shape, const TensorOptions& options) {
  const DType dtype = options.dtype.value_or(DType::f32);
  // A leftover byte might be no bool at all.
  if (dtype == DType::boolean) return filled("empty", shape, 0, options);
  return TensorAccess::allocate("empty", shape, dtype, options.device);
}

Tensor zeros(const Shape& shape, const TensorOptions& options) {
  return filled("zeros", shape, 0, options);
}

Tensor ones(const Shape& shape, const TensorOptions& options) {
  return filled("ones", shape, 1, options);
}

Tensor full(const Shape& shape, Scalar value, const TensorOptions& options) {
  return filled("full", shape, value, options);
}

Tensor zeros_like(const Tensor& other) { return filled_like("zeros_like", other, 0); }
Tensor ones_like(const Tensor& other) { return filled_like("ones_like", other, 1); }
Tensor full_like(const Tensor& other, Scalar value) {
  return filled_like("full_like", other, value);
}

Tensor arange(Scalar start, Scalar end, Scalar step, const TensorOptions& options) {
  const bool is_whole = start.is_integer() && end.is_integer() && step.is_integer();
  const DType dtype = options.dtype.value_or(is_whole ? DType::i64 : DType::f32);
  const double steps = std::ceil((end.real() - start.real()) / step.real());
  const bool leads_away = is_whole ? start.integer() != end.integer() &&
                                         (start.integer() < end.integer()) != (step.integer() > 0)
                                   : (end.real() - start.real()) * step.real() < 0;
  if (!std::isfinite(steps) || leads_away || !std::isfinite(step.real())) {
    fail("arange: steps of ", step, " do not lead from ", start, " to ", end);
  }
  if (steps > static_cast<double>(kMaxElements)) {
    fail("arange: steps of ", step, " from ", start, " to ", end, " are too many elements");
  }
  if (is_whole) {
    return integer_range(start.integer(), end.integer(), step.integer(), dtype, options.device);
  }
  const auto count = static_cast<std::int64_t>(steps);
  const auto value = [&](std::int64_t i) {
    return start.real() + (static_cast<double>(i) * step.real());
  };
  for (const std::int64_t i : {std::int64_t{0}, std::int64_t{1}, count - 1}) {
    if (i >= 0 && i < count) checked_scalar("arange", value(i), dtype);
  }
  return tabulate("arange", count, dtype, options.device, value);
}

Tensor arange(Scalar end, const TensorOptions& options) { return arange(0, end, 1, options); }

Tensor linspace(double start, double end, std::int64_t steps, const TensorOptions& options) {
  return tabulate(
      "linspace", steps, options.dtype.value_or(DType::f32), options.device, [&](std::int64_t i) {
        if (i == 0) return start;
        return std::lerp(start, end, static_cast<double>(i) / static_cast<double>(steps - 1));
      });
}

Tensor eye(std::int64_t size, const TensorOptions& options) {
  Tensor identity = filled("eye", {size, size}, 0, options);
  fill(identity.flatten().slice(0, 0, {}, size + 1), 1);
  return identity;
}

}  // namespace taper
