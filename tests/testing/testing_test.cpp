#include "taper/testing.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <limits>

#include "taper/taper.hpp"
#include "tests/support/errors.hpp"

namespace taper::test {
namespace {

using taper::testing::assert_close;
using taper::testing::AssertionError;
using taper::testing::gradcheck;
using Floats = std::vector<float>;
using Tensors = std::vector<Tensor>;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

Tensor vector_of(const Floats& values) { return from_data(values, {std::ssize(values)}); }

TEST(AssertClose, AddsTheAbsoluteBoundToTheRelativeOneOfTheExpectedValue) {
  assert_close(Floats{13}, Floats{8}, {.rtol = 0.5, .atol = 1});
  EXPECT_THROW(assert_close(Floats{13.25}, Floats{8}, {.rtol = 0.5, .atol = 1}), AssertionError);
  assert_close(Floats{1}, Floats{2}, {.rtol = 0.5, .atol = 0});
  EXPECT_THROW(assert_close(Floats{2}, Floats{1}, {.rtol = 0.5, .atol = 0}), AssertionError);
}

TEST(AssertClose, DefaultBoundsFollowTheActualDtype) {
  const Tensor exact = from_data({1.004}, {1});
  assert_close(ones({1}, {DType::bf16}), exact);
  EXPECT_THROW(assert_close(ones({1}, {DType::f16}), exact), AssertionError);
  assert_close(Floats{1}, std::vector{1.000001});
  EXPECT_THROW(assert_close(std::vector{1.0}, std::vector{1.000001}), AssertionError);
}

TEST(AssertClose, FailsOnANanOrInfinityThatTheOtherSideLacks) {
  const Floats specials{kNan, kInfinity, -kInfinity, 1};
  for (std::size_t i = 0; i < specials.size(); ++i) {
    for (std::size_t j = 0; j < specials.size(); ++j) {
      const Floats actual{specials[i]};
      const Floats expected{specials[j]};
      const taper::testing::Tolerance loose{.rtol = 1e30, .atol = 1e30};
      EXPECT_EQ(error_of([&] { assert_close(actual, expected, loose); }) == "no error", i == j);
      EXPECT_EQ(error_of([&] { assert_close(vector_of(actual), vector_of(expected), loose); }) ==
                    "no error",
                i == j);
    }
  }
}

TEST(AssertClose, FailsOnAnotherLengthOrShape) {
  EXPECT_EQ(error_of([] { assert_close(Floats{}, Floats{1}); }),
            "assert_close: the length is 0, expected 1");
  EXPECT_EQ(error_of([] { assert_close(ones({2, 1}), ones({2})); }),
            "assert_close: the shape is [2, 1], expected [2]");
  EXPECT_THROW(assert_close(Tensor(), Tensor()), AssertionError);
}

TEST(AssertClose, NamesTheWorstElement) {
  const Tensor actual = from_data({1.0F, 9.0F, 3.5F, 4.0F}, {2, 2}).transpose(0, 1);
  const Tensor expected =
      from_data({1.0F, 3.0F, 2.0F, 4.0F}, {2, 2}, {.device = Device("reference")});
  EXPECT_EQ(
      error_of([&] { assert_close(actual, expected, {.rtol = 0, .atol = 0.25}); }),
      "assert_close: 2 of 4 elements differ; the worst, at [1, 0], is 9, expected 2 within 0.25");
}

TEST(AssertClose, TellsLargeIntegersApart) {
  constexpr std::int64_t kLarge = std::int64_t{1} << 60;
  EXPECT_THROW(assert_close(from_data({kLarge}, {1}), from_data({kLarge + 1}, {1})),
               AssertionError);
}

TEST(AssertClose, RefusesBoundsThatEverythingWouldMeet) {
  for (const float bound : {kNan, kInfinity, -1.0F}) {
    EXPECT_THROW(assert_close(Floats{1}, Floats{1}, {.atol = bound}), Error);
  }
}

TEST(AssertClose, FailsOnANanWhereTheBoundOverflows) {
  using Doubles = std::vector<double>;
  EXPECT_THROW(assert_close(Doubles{kNan}, Doubles{1e308}, {.rtol = 2}), AssertionError);
}

TEST(Gradcheck, KeepsTheHistoryOfTensorsThatTheFunctionCaptures) {
  const Tensor weight = from_data({3.0}, {1}).with_grad();
  const Tensor square = weight * weight;
  gradcheck([&](const Tensors& x) { return x[0] * square; }, {vector_of({1})});
  EXPECT_EQ(backward(square)[weight].item<double>(), 6);
}

TEST(Gradcheck, GivesFloatsAsF64AndOtherInputsAsTheyAre) {
  gradcheck(
      [](const Tensors& x) {
        EXPECT_EQ(x[0].dtype(), DType::f64);
        return index_select(softmax(x[0], 0), 0, x[1]);
      },
      {vector_of({0.5, -1, 2}), from_data({2, 0}, {2})});
}

TEST(Gradcheck, NamesTheInputWhoseRuleIsWrong) {
  const auto product = [](const Tensors& x) {
    return custom_gradient(x[0] * x[1], x,
                           [x](const Tensor& g) { return Tensors{g * x[1], g * x[0] * 1.001}; });
  };
  const std::string error = error_of([&] { gradcheck(product, {vector_of({2}), vector_of({3})}); });
  EXPECT_TRUE(error.starts_with("gradcheck: the gradient of input 1 is not")) << error;
}

TEST(Gradcheck, SeesAWrongRuleThatAPlainSumWouldHide) {
  const auto cut = [](const Tensors& x) { return softmax(x[0].detach(), 0); };
  const std::string error = error_of([&] { gradcheck(cut, {vector_of({1, 2})}); });
  EXPECT_TRUE(error.starts_with("gradcheck: the gradient of input 0 is missing")) << error;
}

TEST(Gradcheck, RefusesWhatItCannotCheck) {
  const auto narrowing = [](const Tensors& x) { return x[0].to(DType::f32); };
  EXPECT_THROW(gradcheck(narrowing, {vector_of({1})}), Error);
  EXPECT_THROW(gradcheck(narrowing, {from_data({1}, {1})}), Error);
  EXPECT_THROW(gradcheck([](const Tensors& x) { return log(x[0]); }, {vector_of({-1})}),
               AssertionError);
}

TEST(TestDevices, TheEnvironmentOverridesBoth) {
  setenv("TAPER_TEST_DEVICE", "reference", 1);
  EXPECT_EQ(taper::testing::perf_device().name(), "reference");
  EXPECT_EQ(taper::testing::setup_device().name(), "reference");

  setenv("TAPER_TEST_DEVICE", "abacus", 1);
  EXPECT_TRUE(
      error_of(taper::testing::perf_device).starts_with("TAPER_TEST_DEVICE: unknown backend"));

  unsetenv("TAPER_TEST_DEVICE");
  EXPECT_EQ(taper::testing::perf_device(), Device::best());
  EXPECT_EQ(taper::testing::setup_device().name(), "cpu");
}

}  // namespace
}  // namespace taper::test
