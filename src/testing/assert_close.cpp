#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <sstream>

#include "base/fail.hpp"
#include "taper/testing.hpp"

namespace taper::testing {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Bounds {
  double rtol;
  double atol;
};

Bounds bounds_for(DType dtype, const Tolerance& tolerance) {
  const Bounds usual = dtype == DType::f64    ? Bounds{1e-7, 1e-7}
                       : dtype == DType::f32  ? Bounds{1.3e-6, 1e-5}
                       : dtype == DType::f16  ? Bounds{1e-3, 1e-5}
                       : dtype == DType::bf16 ? Bounds{1.6e-2, 1e-5}
                                              : Bounds{0, 0};
  const Bounds bounds{tolerance.rtol.value_or(usual.rtol), tolerance.atol.value_or(usual.atol)};
  if (!(bounds.rtol >= 0 && bounds.atol >= 0 && bounds.rtol + bounds.atol < kInfinity)) {
    fail("assert_close: bounds must be finite and not negative: rtol ", bounds.rtol, ", atol ",
         bounds.atol);
  }
  return bounds;
}

/// Infinite where only one side is NaN or a given infinity.
double distance(double actual, double expected) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return 0;
  return std::isfinite(actual) && std::isfinite(expected) ? std::abs(actual - expected) : kInfinity;
}

/// Subtracts first, since a double cannot tell large neighbours apart.
double distance(std::int64_t actual, std::int64_t expected) {
  return static_cast<double>(static_cast<std::uint64_t>(std::max(actual, expected)) -
                             static_cast<std::uint64_t>(std::min(actual, expected)));
}

Shape index_of(std::size_t position, const Shape& shape) {
  Shape index = shape;
  auto rest = static_cast<std::int64_t>(position);
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    index[axis] = rest % shape[axis];
    rest /= shape[axis];
  }
  return index;
}

template <class T>
void compare(const std::vector<T>& actual, const std::vector<T>& expected, const Shape& shape,
             DType dtype, const Tolerance& tolerance) {
  const Bounds bounds = bounds_for(dtype, tolerance);
  const auto allowed = [&](std::size_t i) {
    const double size = std::abs(static_cast<double>(expected[i]));
    // Finite, or a NaN would be within it.
    return std::min(bounds.atol + (std::isfinite(size) ? bounds.rtol * size : 0),
                    std::numeric_limits<double>::max());
  };
  std::size_t wrong = 0;
  std::size_t worst = 0;
  double worst_excess = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double excess = distance(actual[i], expected[i]) - allowed(i);
    if (excess > 0) ++wrong;
    if (excess > worst_excess) {
      worst = i;
      worst_excess = excess;
    }
  }
  if (wrong == 0) return;

  std::ostringstream message;
  message.precision(dtype == DType::f64 ? 17 : 9);
  message << "assert_close: " << wrong << " of " << actual.size()
          << " elements differ; the worst, at " << index_of(worst, shape) << ", is "
          << actual[worst] << ", expected " << expected[worst];
  message.precision(3);
  message << " within " << allowed(worst);
  throw AssertionError(message.str());
}

template <class Actual, class Expected>
void compare_spans(std::span<const Actual> actual, std::span<const Expected> expected,
                   const Tolerance& tolerance) {
  if (actual.size() != expected.size()) {
    throw AssertionError(
        text("assert_close: the length is ", actual.size(), ", expected ", expected.size()));
  }
  compare<double>({actual.begin(), actual.end()}, {expected.begin(), expected.end()},
                  {std::ssize(actual)}, kDTypeOf<Actual>, tolerance);
}

}  // namespace

void assert_close(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance) {
  if (!actual.defined() || !expected.defined()) {
    throw AssertionError(text("assert_close: the ", actual.defined() ? "expected" : "actual",
                              " tensor is undefined"));
  }
  if (actual.shape() != expected.shape()) {
    throw AssertionError(
        text("assert_close: the shape is ", actual.shape(), ", expected ", expected.shape()));
  }
  // The cast is the oracle's, so that a backend does not take part in judging itself.
  const Device reference("reference");
  const Tensor got = actual.detach().to(reference);
  const Tensor wanted = expected.detach().to(reference);
  if (is_floating_point(got.dtype()) || is_floating_point(wanted.dtype())) {
    compare(got.to_vector<double>(), wanted.to_vector<double>(), got.shape(), got.dtype(),
            tolerance);
  } else {
    compare(got.to_vector<std::int64_t>(), wanted.to_vector<std::int64_t>(), got.shape(),
            got.dtype(), tolerance);
  }
}

void assert_close(std::span<const float> actual, std::span<const float> expected,
                  const Tolerance& tolerance) {
  compare_spans(actual, expected, tolerance);
}

void assert_close(std::span<const float> actual, std::span<const double> expected,
                  const Tolerance& tolerance) {
  compare_spans(actual, expected, tolerance);
}

void assert_close(std::span<const double> actual, std::span<const double> expected,
                  const Tolerance& tolerance) {
  compare_spans(actual, expected, tolerance);
}

}  // namespace taper::testing
