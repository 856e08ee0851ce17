// Faults that other tensor libraries shipped, on every backend.

#include <gtest/gtest.h>

#include <limits>

#include "taper/taper.hpp"
#include "taper/testing.hpp"
#include "tests/support/hardware.hpp"

namespace taper::test {
namespace {

using taper::testing::assert_close;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

class KnownFault : public ::testing::TestWithParam<std::string> {
 protected:
  static Tensor make(const Shape& shape, const std::vector<float>& values) {
    return from_data(values, shape, {.device = Device(GetParam())});
  }
  static Tensor draw(const Shape& shape) { return randn(shape, {.device = Device(GetParam())}); }
  static Tensor gradient_of_sum(const Tensor& result, const Tensor& leaf) {
    return backward(result.sum(), {.retain_graph = true})[leaf];
  }
  void SetUp() override {
    if (lacks_hardware(GetParam())) GTEST_SKIP() << "this machine has no such GPU";
    manual_seed(1);
  }
};

TEST_P(KnownFault, GruResetGateScalesTheRecurrentBiasAndStateCarriesOver) {
  const RecurrentWeights weights{make({3, 2}, {0.5, -0.25, 0.25, 0.5, 1, -1}),
                                 make({3, 1}, {1, -0.5, 2}), make({3}, {0.25, -0.5, 0.5}),
                                 make({3}, {0.5, 0.25, -1})};
  assert_close(gru(make({2, 2}, {1, 2, -1, 0.5}), weights).output,
               make({2, 1}, {-0.22246632, -0.60277137}));
}

TEST_P(KnownFault, BroadcastGradientsKeepEachOperandsShape) {
  const Tensor column = draw({2, 1}).with_grad();
  const Tensor row = draw({1, 3}).with_grad();
  const Gradients gradients = backward((column + row).sum());
  assert_close(gradients[column], make({2, 1}, {3, 3}));
  assert_close(gradients[row], make({1, 3}, {2, 2, 2}));
}

TEST_P(KnownFault, RmsNormDoesNotCutTheGraph) {
  const Tensor weight = draw({8, 4}).with_grad();
  const Tensor y = linear(draw({3, 4}), weight);
  const Tensor unfused = y / sqrt((y * y).mean(-1, true) + 1e-5);
  assert_close(gradient_of_sum(rms_norm(y, {8}, {}, 1e-5), weight),
               gradient_of_sum(unfused, weight));
}

TEST_P(KnownFault, TheStrideOfAnAxisOfSizeOneDoesNotMatter) {
  const Tensor last_row = draw({1, 8, 2048}).select(1, -1);
  const Tensor weight = draw({32, 2048});
  const Tensor expected = (last_row.to(DType::f64) * weight.to(DType::f64)).sum(1).unsqueeze(0);
  assert_close(matmul(last_row, weight.transpose(0, 1)), expected, {.atol = 1e-3});
}

TEST_P(KnownFault, CeilModeStartsNoWindowInTheTrailingPadding) {
  assert_close(max_pool1d(make({1, 5}, {1, 2, 3, 4, 5}),
                          {.kernel_size = 2, .stride = 2, .padding = 1, .ceil_mode = true}),
               make({1, 3}, {1, 3, 5}));
}

TEST_P(KnownFault, ReluAndClampKeepNan) {
  const Tensor nan = make({1}, {kNan});
  assert_close(relu(nan), nan);
  assert_close(clamp(nan, 0), nan);
  assert_close(clamp(nan, {}, 0), nan);
}

TEST_P(KnownFault, SigmoidHasAFiniteGradientFarOut) {
  const Tensor x = make({1}, {-90}).with_grad();
  assert_close(gradient_of_sum(sigmoid(x), x), make({1}, {0}), {.atol = 1e-39});
}

TEST_P(KnownFault, AnEmptyProductSumsToZeroAndHasZeroGradient) {
  const Tensor one = make({1}, {5}).with_grad();
  const Tensor product = make({0}, {}) * one;
  EXPECT_EQ(product.shape(), Shape{0});
  assert_close(product.sum(), make({}, {0}));
  assert_close(gradient_of_sum(product, one), make({1}, {0}));
}

TEST_P(KnownFault, TheGradientOfAMaximumFollowsItsAxis) {
  const Tensor x = make({2, 2}, {1, 7, 3, 2}).with_grad();
  assert_close(gradient_of_sum(x.max(0).values, x), make({2, 2}, {0, 1, 1, 0}));
  assert_close(gradient_of_sum(x.amax(0), x), make({2, 2}, {0, 1, 1, 0}));
}

TEST_P(KnownFault, AbsHasGradientZeroAtZero) {
  const Tensor x = make({1}, {0}).with_grad();
  assert_close(gradient_of_sum(abs(x), x), make({1}, {0}));
}

TEST_P(KnownFault, GeluHasTheGradientOfTheErfForm) {
  const Tensor x = make({1}, {2}).with_grad();
  assert_close(gradient_of_sum(gelu(x), x), make({1}, {1.0852318}), {.atol = 0});
}

TEST_P(KnownFault, ErfIsWithinFourUlpNearZero) {
  constexpr double kUlp = 0x1p-43;
  for (const std::int64_t count : {1, 64}) {
    assert_close(erf(make({1}, {1e-6}).expand({count}).clone()),
                 make({1}, {1.1283792e-6}).expand({count}), {.rtol = 0, .atol = 4 * kUlp});
  }
}

TEST_P(KnownFault, SoftmaxSubtractsItsMaximum) {
  assert_close(softmax(make({2}, {1000, 1000}), 0), make({2}, {0.5, 0.5}));
}

TEST_P(KnownFault, NanDoesNotPassAnAssertion) {
  EXPECT_THROW(assert_close(make({1}, {kNan}), make({1}, {1})), taper::testing::AssertionError);
}

INSTANTIATE_TEST_SUITE_P(Backends, KnownFault, ::testing::ValuesIn(backend_names()));

}  // namespace
}  // namespace taper::test
