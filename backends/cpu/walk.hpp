#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/function_ref.hpp"
#include "taper/backend.hpp"

// Stepping through several operands of one shape, whatever their strides.
namespace taper::cpu {

/// Elements that a simple loop gets through in about the time it takes to share out work.
inline constexpr std::int64_t kGrain = 32768;

inline std::int64_t element_size(const backend::View& view) {
  return static_cast<std::int64_t>(size_of(view.dtype));
}

/// The address of the element `offset` past the one at index 0.
inline std::byte* address(const backend::View& view, std::int64_t offset = 0) {
  return static_cast<std::byte*>(view.buffer) + (view.layout.offset + offset) * element_size(view);
}

/// Orders the axes by the first operand's memory, its smallest steps last and its broadcast axes
/// first. Then drops axes of size 1 and joins those that every operand crosses as one, leaving at
/// least one.
void simplify_axes(Shape& shape, std::span<Strides> strides);

/// A position in a shape that moves in row-major order.
class Odometer {
 public:
  /// Starts at the `position`th element. The shape must outlive this.
  Odometer(const Shape& shape, std::int64_t position) : shape_(shape) {
    for (int axis = shape.rank() - 1; position != 0; --axis) {
      index_[axis] = position % shape[axis];
      position /= shape[axis];
    }
  }

  std::int64_t operator[](int axis) const { return index_[axis]; }

  std::int64_t offset(const Strides& strides) const {
    std::int64_t total = 0;
    for (int axis = 0; axis < shape_.rank(); ++axis) total += index_[axis] * strides[axis];
    return total;
  }

  void advance() {
    for (int axis = shape_.rank() - 1; axis >= 0 && ++index_[axis] == shape_[axis]; --axis) {
      index_[axis] = 0;
    }
  }

 private:
  const Shape& shape_;
  std::array<std::int64_t, kMaxRank> index_{};
};

/// Neighbouring positions: where each of up to three operands has the first, and how far apart.
struct Run {
  std::array<std::int64_t, 3> offsets;
  std::array<std::int64_t, 3> steps;
  std::int64_t count;
};

/// Covers `shape` with runs of at most `longest`, on several threads. `cost` is how many elements
/// the body handles for each position. Operands that are left out have zero strides.
void for_each_run(Shape shape, std::array<Strides, 3> strides, std::int64_t longest,
                  std::int64_t cost, FunctionRef<void(const Run&)> body);

inline constexpr std::int64_t kMaxBundle = 256;

/// Covers the lines along `axis` with runs of their starts. Where the first operand's lines lie
/// side by side, a run is a bundle of up to kMaxBundle, to be crossed together; else it is one.
void for_each_bundle(Shape shape, int axis, const std::array<Strides, 3>& strides,
                     FunctionRef<void(const Run&)> body);

}  // namespace taper::cpu
