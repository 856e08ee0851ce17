#pragma once

#include <gtest/gtest.h>

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "taper/backend.hpp"

namespace taper::test {

backend::Backend& cpu_backend();
backend::Backend& reference_backend();

enum class Storage {
  contiguous,
  transposed,  ///< The last two axes are swapped in memory.
  padded,      ///< Rows have gaps between them.
  spaced,      ///< Every other element.
  reversed,    ///< Every stride is negative.
  broadcast,   ///< The first axis has stride 0.
};

inline constexpr std::array kEveryStorage = {Storage::contiguous, Storage::transposed,
                                             Storage::padded,     Storage::spaced,
                                             Storage::reversed,   Storage::broadcast};

/// Seeded whole numbers from -4 to 4, times `unit`. With the default, sums of products are exact
/// in any order. The buffer ends with the last element, and any gaps hold NaN.
class Operand {
 public:
  explicit Operand(const Shape& shape, Storage storage = Storage::contiguous,
                   DType dtype = DType::f32, double unit = 1);

  const backend::View& view() const { return view_; }
  const Shape& shape() const { return view_.shape(); }
  /// In row-major order.
  std::vector<double> values() const;
  /// For f32.
  float& at(const Shape& index);

 private:
  std::shared_ptr<std::byte[]> bytes_;
  backend::View view_;
};

/// Runs the cpu backend's own kernel, and fails the test if it has none.
std::vector<double> run_kernel(const op::Composite& composite, const std::vector<Operand>& inputs,
                               const Shape& output_shape);

/// NaN matches NaN. Names the first element that differs.
testing::AssertionResult same_values(const std::vector<double>& actual,
                                     const std::vector<double>& expected, double tolerance = 0);

/// Whether `compute` gives the very same values on one thread and on several.
testing::AssertionResult same_on_any_threads(const std::function<std::vector<double>()>& compute);

}  // namespace taper::test
