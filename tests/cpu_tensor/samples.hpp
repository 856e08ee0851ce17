#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "taper/backend.hpp"
#include "tests/cpu_matrix/operand.hpp"

namespace taper::test {

using Values = std::vector<double>;

/// Seeded, in [0, bound).
std::int64_t pick(std::int64_t bound);

/// Seeded, in [low, high).
Values uniform(std::int64_t count, double low, double high);

/// Zeros, infinities, NaN, halves, and the ends of each dtype's range.
const Values& edge_values();

/// Holds `values` in row-major order, over again if they are too few.
Operand holding(const Shape& shape, const Values& values, DType dtype = DType::f32,
                Storage storage = Storage::contiguous);

/// A random view of random memory: axes in any order, with gaps, reversed or, if allowed,
/// broadcast.
class Scrambled {
 public:
  Scrambled(const Shape& shape, DType dtype, bool may_broadcast = true);

  const backend::View& view() const { return view_; }

 private:
  Layout layout_;
  Operand memory_;
  backend::View view_;
};

/// Of rank 0 to 4 and up to a few thousand elements, with sizes around the vector widths.
Shape random_shape();

Values values_of(const backend::View& view);
void assign(const backend::View& view, const Values& values);

using Call = std::function<void(backend::Backend& backend, const backend::View& output)>;

/// What `call` leaves in a fresh contiguous output.
Values result_of(backend::Backend& backend, const Shape& shape, DType dtype, const Call& call);

/// Whether `cpu` and `reference` leave the same there.
testing::AssertionResult matches_reference(const Shape& shape, DType dtype, const Call& call,
                                           double relative = 0);

/// Each element within absolute + relative * |expected|. NaN matches NaN.
testing::AssertionResult close(const Values& actual, const Values& expected, double relative,
                               double absolute = 0);

}  // namespace taper::test
