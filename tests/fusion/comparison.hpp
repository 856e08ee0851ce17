#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "taper/taper.hpp"
#include "taper/testing.hpp"
#include "tests/fusion/logged_device.hpp"

namespace taper::test {

/// Uniform in [-1, 1), on logged_device().
inline Tensor drawn(const Shape& shape, DType dtype = DType::f32) {
  return (rand(shape, {.device = logged_device()}) * 2 - 1).to(dtype);
}

/// By default they must be equal.
inline ::testing::AssertionResult agree(const Tensor& actual, const Tensor& expected,
                                        double tolerance = 0) {
  if (actual.dtype() != expected.dtype()) return ::testing::AssertionFailure() << actual.dtype();
  try {
    testing::assert_close(actual, expected, {tolerance, tolerance});
  } catch (const testing::AssertionError& error) {
    return ::testing::AssertionFailure() << error.what();
  }
  return ::testing::AssertionSuccess();
}

/// The work of `function` under compile(), which must give what it gives without.
inline Work fused_work(const std::function<Tensor()>& function, double tolerance = 0) {
  const Tensor expected = function();
  Tensor actual;
  Work work = work_of([&] { actual = compile(function)(); });
  EXPECT_TRUE(agree(actual, expected, tolerance)) << work.calls;
  return work;
}

}  // namespace taper::test
