#include <gtest/gtest.h>

#include <limits>
#include <sstream>

#include "tests/support/errors.hpp"
#include "tests/tensor/values.hpp"

namespace taper::test {
namespace {

std::string printed(const Tensor& tensor) {
  std::ostringstream out;
  out << tensor;
  return out.str();
}

TEST(Errors, AShapeMismatchNamesTheOpAndBothShapes) {
  EXPECT_EQ(error_of([] { return matmul(empty({64, 784}), empty({768, 10})); }),
            "matmul: inner sizes differ: [64, 784] on the left, [768, 10] on the right");
  for (const char* part : {"add", "[2, 3]", "[4]"}) {
    EXPECT_TRUE(throws_with(part, [] { return ones({2, 3}) + ones({4}); }));
  }
}

TEST(Errors, DataNeverMovesOrChangesTypeSilently) {
  const Tensor x = ones({2}, {.device = Device("cpu")});
  for (const char* part : {"cpu", "reference"}) {
    EXPECT_TRUE(throws_with(part, [&] { return x * x.to(Device("reference")); }));
  }
  for (const char* part : {"f32", "f64"}) {
    EXPECT_TRUE(throws_with(part, [&] { return x * x.to(DType::f64); }));
  }
}

TEST(Errors, AScalarMustBeAValueOfAnIntegerDtype) {
  const Tensor bytes = ones({2}, {.dtype = DType::u8});
  EXPECT_TRUE(throws_with("0.5", [&] { return bytes * 0.5; }));
  EXPECT_TRUE(throws_with("256", [&] { return bytes + 256; }));
  EXPECT_EQ(values(bytes * 2.0), (Floats{2, 2}));
}

TEST(Errors, ARandomIntegerMustBeAValueOfAFloatDtype) {
  EXPECT_TRUE(throws_with("value of bf16", [] { return randint(0, 258, {1}, {DType::bf16}); }));
  EXPECT_TRUE(throws_with("value of f16", [] { return randint(-2049, 0, {1}, {DType::f16}); }));
  EXPECT_EQ(values(randint(256, 257, {1}, {DType::bf16})), Floats{256});
}

TEST(Errors, AnAbsurdSizeIsRefusedBeforeAnyWork) {
  constexpr std::int64_t kHuge = std::int64_t{1} << 30;
  const Tensor x = ones({1, 1, 4, 4});
  const Tensor line = ones({}).expand({1, 1, kHuge << 10});
  const auto expect_refusal = [](std::string_view words, const auto& call) {
    EXPECT_TRUE(throws_with(words, call));
  };
  expect_refusal("interpolate: [1, 1, 1073741824",
                 [&] { return interpolate(x, {.size = {kHuge}}); });
  expect_refusal("adaptive_avg_pool2d: [1, 1,", [&] { return adaptive_avg_pool2d(x, kHuge); });
  expect_refusal("adaptive_max_pool2d: [1, 1,", [&] { return adaptive_max_pool2d(x, kHuge); });
  expect_refusal("avg_pool1d: an axis", [&] { return avg_pool1d(line, {.kernel_size = 1}); });
  expect_refusal("pad: [1, 1,", [&] { return pad(x, {0, kHuge, 0, kHuge}, {PadMode::replicate}); });
  expect_refusal("too many elements",
                 [&] { return conv_transpose1d(line, ones({1, 1, 1}), {}, {.stride = 1 << 24}); });
  expect_refusal("too many elements", [] { return arange(kHuge * kHuge); });
}

TEST(Errors, AnUndefinedTensorIsRefused) {
  EXPECT_TRUE(throws_with("undefined", [] { return Tensor() + 1; }));
  EXPECT_TRUE(throws_with("undefined", [] { return Tensor().sum(); }));
  EXPECT_TRUE(throws_with("undefined", [] { return Tensor().reshape({1}); }));
  EXPECT_TRUE(throws_with("undefined", [] { return Tensor().to_vector<float>(); }));
}

TEST(Errors, DataMustFillItsShape) {
  EXPECT_TRUE(throws_with("[2, 2]", [] { return from_data({1.0F, 2.0F, 3.0F}, {2, 2}); }));
  EXPECT_TRUE(throws_with("[2]", [] { return ones({2}).item<float>(); }));
}

TEST(Printing, AlignsRowsAndNamesShapeDtypeAndDevice) {
  EXPECT_EQ(printed(from_data({1.5F, -2.0F, 30.0F, 4.0F}, {2, 2}, {.device = Device("cpu")})),
            "tensor([[1.5,  -2],\n"
            "        [ 30,   4]], shape=[2, 2], dtype=f32, device=cpu)");
}

TEST(Printing, ShowsOnlyTheEndsOfALargeTensor) {
  EXPECT_EQ(
      printed(arange(2000, {.device = Device("cpu")})),
      "tensor([   0,    1,    2, ..., 1997, 1998, 1999], shape=[2000], dtype=i64, device=cpu)");
}

TEST(Printing, HandlesScalarsEmptyAndUndefinedTensors) {
  const TensorOptions on_cpu{.device = Device("cpu")};
  EXPECT_EQ(printed(full({}, -std::numeric_limits<double>::quiet_NaN(), on_cpu).with_grad()),
            "tensor(nan, shape=[], dtype=f32, device=cpu, requires_grad)");
  EXPECT_EQ(printed(ones({0, 3}, on_cpu) > 0), "tensor([], shape=[0, 3], dtype=bool, device=cpu)");
  EXPECT_EQ(printed(Tensor()), "tensor(undefined)");
}

}  // namespace
}  // namespace taper::test
