// What `taper check` cannot reach: other variants, other limits and long lines.

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <set>

#include "taper/testing.hpp"
#include "tensor/access.hpp"
#include "tests/webgpu/devices.hpp"

namespace taper::test {
namespace {

using Draw = std::function<Tensor(const Shape&)>;
using Work = std::function<std::vector<Tensor>(const Draw&)>;

/// Whole numbers must come out exact.
void expect_as_on_reference(Device device, const Work& work, DType dtype = DType::f32,
                            double tolerance = 0) {
  const auto results_on = [&](Device where) {
    manual_seed(1);
    return work([&](const Shape& shape) { return small_numbers(shape, where, dtype); });
  };
  const std::vector<Tensor> expected = results_on(Device("reference"));
  const std::vector<Tensor> actual = results_on(device);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_NO_THROW(taper::testing::assert_close(actual[i], expected[i], {tolerance, tolerance}))
        << "result " << i << " in " << dtype;
  }
}

std::vector<Tensor> maps(const Draw& draw) {
  const Tensor x = draw({72, 72});
  Tensor holed = draw({9001});
  holed.assign({{3, 8990}}, draw({8987}));
  return {x + draw({72}),
          x.transpose(0, 1) * x,
          x.flip(0) - draw({72, 1}),
          draw({9003}) < 1,
          holed,
          draw({60, 76}).slice(1, 0, 74) + 1};
}

std::vector<Tensor> reductions(const Draw& draw) {
  const Tensor x = draw({3, 2100});
  const Tensor tall = draw({70, 3, 33});
  return {x.sum(1), x.argmax(1), x.transpose(0, 1).amin(0), tall.sum({0, 2}), tall.argmin(0)};
}

std::vector<Tensor> indexing(const Draw& draw) {
  const Tensor x = draw({2, 1500});
  const Tensor order = argsort(x, 1, true);
  const Tensor rows = (draw({90}) + 4).to(DType::i32);
  return {x.cumsum(1),
          order,
          gather(x, 1, order),
          scatter(x, 1, order / 3, draw({2, 1500})),
          scatter_add(x, 1, order / 3, draw({2, 1500})),
          index_add(draw({9, 50}), 0, rows, draw({90, 50}))};
}

std::vector<Tensor> products(const Draw& draw) {
  const Tensor x = draw({1, 4, 11, 12}).with_grad();
  const Tensor weight = draw({34, 4, 3, 3}).with_grad();
  const Tensor y = conv2d(x, weight, draw({34}), {.padding = 1});
  const Gradients gradients = backward(y, {.gradient = draw(y.shape())});
  return {matmul(draw({2, 131, 19}), draw({19, 33})),
          matmul(draw({600, 33}).transpose(0, 1), draw({35, 600}).transpose(0, 1)),
          linear(draw({2, 35, 21}), draw({37, 21}), draw({37})),
          y.detach(),
          gradients[x],
          gradients[weight],
          max_pool2d(y.detach(), {.kernel_size = 3, .stride = 2})};
}

std::vector<Tensor> norms(const Draw& draw) {
  const Tensor x = draw({11, 300}).with_grad();
  const Tensor weight = draw({300}).with_grad();
  const Tensor y = layer_norm(x, {300}, weight, draw({300}));
  const Gradients gradients = backward(y, {.gradient = draw(y.shape())});
  return {softmax(x.detach(), 1), y.detach(), gradients[x], gradients[weight]};
}

constexpr double kNormTolerance = 1e-5;

TEST(Families, EveryVariantIsRight) {
  const Device device = altered_device("variants");
  std::map<std::string_view, std::set<std::string_view>> seen;
  for (std::size_t turn = 0; turn < 4; ++turn) {
    SCOPED_TRACE(turn);
    gpu_backend_of(device).context().choose = [&seen, turn](const codegen::Choice& choice) {
      const std::size_t variant = turn % choice.variants.size();
      seen[choice.family].insert(choice.variants[variant]);
      choice.run(variant);
    };
    expect_as_on_reference(device, reductions);
    expect_as_on_reference(device, products);
    expect_as_on_reference(device, norms, DType::f32, kNormTolerance);
  }
  for (const char* family : {"reduce", "softmax", "layer_norm", "layer_norm_gradient"}) {
    EXPECT_EQ(seen[family].size(), 3) << family;
  }
  for (const char* family : {"matmul", "linear", "conv2d", "conv2d_weight_gradient"}) {
    EXPECT_EQ(seen[family].size(), 4) << family;
  }
}

TEST(Families, WorkOnTensorsThatSpanSeveralBindings) {
  const Device device = altered_device("pieces");
  for (const Work work : {maps, reductions, indexing, products})
    expect_as_on_reference(device, work);
  expect_as_on_reference(device, norms, DType::f32, kNormTolerance);
  expect_as_on_reference(
      device,
      [](const Draw& draw) -> std::vector<Tensor> {
        const Tensor x = draw({2, 4500});
        return {gather(x, 1, argsort(x, 1))};
      },
      DType::u8);
}

TEST(Families, ElementwiseWorkNeedsNoSpareBindings) {
  expect_as_on_reference(altered_device("least"), [](const Draw& draw) -> std::vector<Tensor> {
    const Tensor x = draw({150, 150});
    return {where(x < 0, x.transpose(0, 1), draw({150, 150}))};
  });
}

TEST(Families, WorkWithIndicesOf64Bits) {
  for (const Work work : {reductions, indexing})
    expect_as_on_reference(altered_device("wide"), work);
}

TEST(Families, VectorLoadsAndStoresSuitEveryDType) {
  const Device device("webgpu");
  for (const DType dtype : {DType::f64, DType::f16, DType::bf16, DType::i64, DType::u8}) {
    if (device.supports(dtype)) expect_as_on_reference(device, maps, dtype);
  }
}

TEST(Families, LongLinesTakeSeveralPasses) {
  expect_as_on_reference(Device("webgpu"), [](const Draw& draw) -> std::vector<Tensor> {
    const Tensor x = draw({300'001});
    return {x.cumsum(0), x.sum(), x.cumsum(0).argmax(), matmul(x, x),
            argsort(x.narrow(0, 0, 70'001))};
  });
}

TEST(Families, ADotProductKeepsWhatEachAdditionRoundsAway) {
  const TensorOptions options{.device = Device("webgpu")};
  const Tensor x = from_data(std::vector<float>{1e8, 1, 1, 1, -1e8}, {5}, options);
  EXPECT_EQ(matmul(x, ones({5}, options)).item<float>(), 3);
}

TEST(Families, AScatterMayAddMostValuesToOnePlace) {
  expect_as_on_reference(Device("webgpu"), [](const Draw& draw) -> std::vector<Tensor> {
    const Tensor places = relu(draw({2, 9000})).to(DType::i32);
    const Tensor first = zeros_like(places).narrow(1, 0, 4096);
    return {scatter_add(draw({2, 6}), 1, places, draw({2, 9000})),
            scatter_add(draw({2, 1}), 1, first, draw({2, 4096}))};
  });
}

TEST(Families, ATensorMayOutgrowTheAdaptersOwnBindingAndGrid) {
  constexpr std::int64_t kCount = (std::int64_t{1} << 25U) + 1001;
  const Device device("webgpu");
  Tensor x = ones({kCount}, {DType::i32, device});
  x.assign({{kCount - 2, kCount - 1}}, full({1}, 7, {DType::i32, device}));
  EXPECT_EQ(x.argmax().item<std::int64_t>(), kCount - 2);
  // More groups than one axis of a grid holds, in less than a binding.
  const Tensor index = full({}, kCount - 2, {DType::i32, device}).expand({17'000'000});
  EXPECT_EQ(gather(x, 0, index).amin().item<std::int64_t>(), 7);
}

TEST(Transfers, AnUploadDoesNotOvertakeWorkOnAPooledBuffer) {
  const Device device("webgpu");
  std::vector<Tensor> doubled;
  doubled.reserve(200);
  for (int i = 0; i < 200; ++i) {
    const Tensor x = from_data(std::vector{i}, {1}, {.device = device});
    doubled.push_back(x + x);
  }
  for (int i = 0; i < 200; ++i) EXPECT_EQ(doubled[i].item<int>(), 2 * i);
}

TEST(Transfers, BytesSurviveOddOffsetsAndSeveralChunks) {
  const Tensor bytes = randint(0, 256, {1021}, {.dtype = DType::u8}).expand({9001, 1021}).flatten();
  const Tensor moved = bytes.to(Device("webgpu"));
  EXPECT_TRUE(moved.slice(0, 3, {}).to_vector<std::uint8_t>() ==
              bytes.slice(0, 3, {}).to_vector<std::uint8_t>());
}

class FusedCalls : public ::testing::Test {
 protected:
  using Op = backend::MapOp;
  /// relu(first - second).
  static constexpr std::array<backend::Instruction, 4> kExcess{{{Op::input, DType::f32, {0}},
                                                                {Op::input, DType::f32, {1}},
                                                                {Op::sub, DType::f32, {0, 1}},
                                                                {Op::relu, DType::f32, {2}}}};

  static Tensor host(const Tensor& tensor) { return tensor.to(Device("reference")); }
  static void expect_equal(const Tensor& actual, const Tensor& expected) {
    EXPECT_EQ(actual.to_vector<float>(), expected.to_vector<float>());
  }
  Tensor draw(const Shape& shape) const { return small_numbers(shape, device_); }

  Device device_{"webgpu"};
};

TEST_F(FusedCalls, AReductionTakesAFormula) {
  const Tensor x = draw({5, 3000});
  const Tensor y = draw({5, 1}).expand({5, 3000});
  const Tensor sums = draw({5, 1});
  ASSERT_TRUE(backend_of(x).map_reduce(kExcess, std::array{view_of(x), view_of(y)},
                                       backend::ReduceOp::sum, view_of(sums)));
  expect_equal(sums, relu(host(x) - host(y)).sum(1));
}

TEST_F(FusedCalls, AProductTakesAnEpilogueEvenWhenItsDepthIsCut) {
  for (const std::int64_t depth : {40, 900}) {
    const Tensor left = draw({37, depth});
    const Tensor right = draw({depth, 41});
    const Tensor offset = draw({41}).expand({37, 41});
    const Tensor y = draw({37, 41});
    ASSERT_TRUE(backend_of(y).matmul_map(view_of(left), view_of(right), kExcess,
                                         std::array{view_of(y), view_of(offset)}, view_of(y)));
    expect_equal(y, relu(matmul(host(left), host(right)) - host(offset)));
  }
}

TEST_F(FusedCalls, AConvolutionTakesAnEpilogueAfterItsBias) {
  const Tensor x = draw({2, 3, 6, 7});
  const Tensor weight = draw({4, 3, 1, 1});
  const Tensor bias = draw({4});
  const Tensor offset = draw({2, 4, 6, 7});
  const Tensor y = draw({2, 4, 6, 7});
  ASSERT_TRUE(backend_of(y).composite_map(
      op::Conv2d{}, std::array{view_of(x), view_of(weight), view_of(bias)}, kExcess,
      std::array{view_of(y), view_of(offset)}, view_of(y)));
  expect_equal(y, relu(conv2d(host(x), host(weight), host(bias)) - host(offset)));
}

}  // namespace
}  // namespace taper::test
