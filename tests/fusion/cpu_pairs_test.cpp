// The pairs of calls that cpu runs as one, at sizes that reach each of its methods.

#include <limits>

#include "tests/fusion/comparison.hpp"

namespace taper::test {
namespace {

/// Applying it twice, or to the wrong place, changes the result.
void expect_epilogue(const std::function<Tensor()>& product, const std::string& calls) {
  const Tensor plain = product();
  SCOPED_TRACE(::testing::Message() << plain.shape());
  const int rank = plain.rank();
  Shape channels = plain.shape();
  for (int axis = 0; axis < rank; ++axis) channels[axis] = axis == 1 ? channels[axis] : 1;
  const Tensor scale = drawn(channels, plain.dtype());
  const Tensor skipped = drawn(plain.shape(), plain.dtype()).flip(0);
  EXPECT_EQ(fused_work([&] { return relu(skipped - product() * scale) + 1; }).calls, calls);
}

TEST(CpuEpilogue, FollowsEachMethodOfMatmul) {
  const std::vector<std::array<std::int64_t, 3>> sizes = {
      {200, 40, 300}, {103, 700, 67}, {2, 300, 50}, {300, 200, 3},
      {4, 600, 400},  {70, 30, 1},    {1, 1, 1}};
  for (const DType dtype : {DType::f32, DType::f64}) {
    for (const auto& [rows, depth, columns] : sizes) {
      const Tensor left = drawn({rows, depth}, dtype);
      const Tensor right = drawn({depth, columns}, dtype);
      const Tensor turned_left = drawn({depth, rows}, dtype).transpose(0, 1);
      const Tensor weight = drawn({columns, depth}, dtype);
      const Tensor bias = drawn({columns}, dtype);
      expect_epilogue([&] { return matmul(left, right); }, "matmul_map");
      expect_epilogue([&] { return matmul(turned_left, right); }, "matmul_map");
      expect_epilogue([&] { return linear(left, weight, bias); }, "composite_map");
    }
  }
}

TEST(CpuEpilogue, FollowsBatchesAndVectors) {
  const Tensor batches = drawn({3, 4, 50, 20});
  const Tensor matrices = drawn({4, 20, 33});
  const Tensor matrix = drawn({20, 33});
  const Tensor vector = drawn({20});
  expect_epilogue([&] { return matmul(batches, matrices); }, "matmul_map");
  // These are one tall product, along whose rows the chain's operands must step evenly.
  const Tensor bias = drawn({33});
  EXPECT_EQ(fused_work([&] { return gelu(matmul(batches, matrix) + bias); }).calls, "matmul_map");
  EXPECT_EQ(fused_work([&] { return matmul(batches, vector) + 1; }).calls, "matmul_map");
  expect_epilogue([&] { return matmul(batches, matrix); }, "matmul map");
  expect_epilogue([&] { return linear(vector, matrix.transpose(0, 1)); }, "composite_map");
}

TEST(CpuEpilogue, FollowsEachMethodOfConvolution) {
  const auto expect = [](const Tensor& images, const Shape& filters, const Conv2dOptions& options) {
    const Tensor weight = drawn(filters);
    const Tensor bias = drawn({filters[0]});
    expect_epilogue([&] { return conv2d(images, weight, bias, options); }, "composite_map");
  };
  expect(drawn({2, 3, 40, 41}), {10, 3, 3, 3}, {.stride = 2, .padding = 1});
  expect(drawn({2, 20, 2, 900}), {6, 10, 1, 1}, {.groups = 2});
  expect(drawn({2, 24, 19, 21}), {24, 1, 3, 3}, {.padding = 1, .groups = 24});
  // Winograd's: whole rows, parts of rows, and giving way to the general method part way through.
  expect(drawn({2, 32, 27, 25}), {70, 32, 3, 3}, {.padding = 1});
  expect(drawn({1, 32, 3, 301}), {32, 32, 3, 3}, {.padding = 1});
  Tensor overflowing = drawn({2, 32, 24, 24});
  overflowing.assign({{1, 2}, {0, 1}, {23, 24}, {5, 6}}, std::numeric_limits<float>::infinity());
  expect(overflowing, {32, 32, 3, 3}, {.padding = 1});
}

TEST(CpuEpilogue, RunsApartWhereItCannotFollow) {
  const Tensor images = drawn({2, 4, 9, 9});
  const Tensor weight = drawn({4, 4, 3, 3});
  const Tensor row = drawn({7});
  const Tensor halves = drawn({9, 9}, DType::bf16);
  expect_epilogue([&] { return conv_transpose2d(images, weight); }, "composite_map");
  expect_epilogue([&] { return conv_transpose2d(images, weight, {}, {.stride = 2}); },
                  "composite map");
  expect_epilogue([&] { return matmul(halves, halves); }, "matmul map");
  EXPECT_EQ(fused_work([&] { return conv2d(images, weight) + row; }).calls, "composite map");
}

TEST(CpuMapReduce, TakesAnyAxesAndLayouts) {
  const Tensor x = drawn({70, 67, 65});
  const Tensor turned = drawn({65, 70, 67}).permute({1, 2, 0});
  const Tensor row = drawn({65});
  for (const Axes& axes : {Axes{}, Axes{0}, Axes{1}, Axes{2}, Axes{0, 2}, Axes{0, 1}}) {
    SCOPED_TRACE(::testing::Message() << axes);
    EXPECT_EQ(fused_work([&] { return (row * x - turned).amax(axes); }).calls, "map_reduce");
    EXPECT_EQ(fused_work([&] { return exp(x.flip(2)).sum(axes); }, 1e-6).calls, "map_reduce");
    EXPECT_EQ(fused_work([&] { return abs(turned).sum(axes); }, 1e-6).calls, "map_reduce");
  }
}

TEST(CpuMapReduce, TakesEveryDTypeAndFold) {
  const Tensor x = drawn({3, 50000});
  const std::vector<std::pair<std::function<Tensor()>, double>> reductions = {
      {[&] { return (x > 0.25).sum(1); }, 0},
      {[&] { return (x > 0.9999).any(0); }, 0},
      {[&] { return (x * 1e6).to(DType::i32).amin(1); }, 0},
      {[&] { return abs(x).to(DType::f16).sum(1); }, 1e-3},
      {[&] { return abs(x).to(DType::f64).sum(); }, 1e-12},
      {[&] { return (x / 1000 + 1).prod(1); }, 1e-6},
      {[&] { return sqrt(x + 0.9999).amax(0); }, 0}};
  for (const auto& [reduction, tolerance] : reductions) {
    EXPECT_EQ(fused_work(reduction, tolerance).calls, "map_reduce");
  }
  EXPECT_EQ(fused_work([&] { return abs(x).argmax(1); }).calls, "map reduce");
}

TEST(CpuMapReduce, ResultDoesNotDependOnThreads) {
  const Tensor x = drawn({600, 700}, DType::f64);
  const auto total = compile([&] { return sin(x).sum(); });
  const int threads = num_threads();
  set_num_threads(1);
  const Tensor alone = total();
  set_num_threads(3);
  EXPECT_TRUE(agree(total(), alone));
  set_num_threads(threads);
}

}  // namespace
}  // namespace taper::test
