#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <set>

#include "codegen/builder.hpp"
#include "tests/cuda_c/host/host_driver.hpp"
#include "tests/cuda_c/host/workloads.hpp"
#include "tests/support/errors.hpp"

namespace taper::test {
namespace {

class WideDriver final : public HostDriver {
 public:
  void* compile(const codegen::Program& program) override {
    codegen::Program wide = program;
    wide.has_wide_index = true;
    return HostDriver::compile(wide);
  }
};

Device host() { return device_on<HostDriver>("host"); }

TEST(CudaC, MapsInEveryDType) {
  for (const DType dtype : kAllDTypes) {
    if (dtype != DType::boolean) expect_like_reference(host(), elementwise_work, dtype);
  }
  const auto logic = [](const Draw& draw) { return std::vector{draw({2052}) & ~draw({2052})}; };
  expect_like_reference(host(), logic, DType::boolean);
}

TEST(CudaC, CallsEachFunctionOfTheMathLibrary) {
  const auto functions = [](const Draw& draw) -> std::vector<Tensor> {
    const Tensor x = draw({50}) * 0.625;
    return {exp(x),  expm1(x), log(x), log1p(x), sin(x),  cos(x),   tanh(x),   erf(x),
            gelu(x), sqrt(x),  abs(x), floor(x), ceil(x), round(x), pow(x, x), x / (x + 0.625)};
  };
  expect_like_reference(host(), functions, DType::f32, 1e-6);
  const auto few = [](const Draw& draw) {
    const Tensor x = draw({50});
    return std::vector{gelu(x), sqrt(x)};
  };
  expect_like_reference(host(), few, DType::f64, 1e-15);
}

TEST(CudaC, IntegersWrapAndCastsSaturate) {
  constexpr std::int64_t kLeast = std::numeric_limits<std::int64_t>::min();
  const Tensor least = from_data(std::vector{kLeast}, {1}, {.device = host()});
  EXPECT_EQ((least - 1).item<std::int64_t>(), ~kLeast);
  EXPECT_EQ((least / -1).item<std::int64_t>(), kLeast);
  const Tensor big = from_data(std::vector{0x10001}, {1}, {.device = host()});
  EXPECT_EQ((big * big).item<int>(), 0x20001);
  const Tensor reals =
      from_data(std::vector{-1e30F, NAN, INFINITY, -2.5F}, {4}, {.device = host()});
  EXPECT_EQ(reals.to(DType::i64).to_vector<std::int64_t>(),
            (std::vector<std::int64_t>{kLeast, 0, ~kLeast, -2}));
}

TEST(CudaC, ScansSortsGathersAndScatters) { expect_like_reference(host(), index_work); }

TEST(CudaC, ConvolvesAndPools) { expect_like_reference(host(), window_work); }

TEST(CudaC, NormalisesRows) { expect_like_reference(host(), norm_work, DType::f32, 1e-5); }

TEST(CudaC, MultipliesIntegersAndHalves) {
  const auto product = [](const Draw& draw) {
    return std::vector{matmul(draw({20, 9}), draw({9, 20}))};
  };
  for (const DType dtype : {DType::i64, DType::f16}) expect_like_reference(host(), product, dtype);
}

TEST(CudaC, ReducesAndMultipliesByEveryVariant) {
  const Device device = device_on<HostDriver>("host:variants");
  std::set<std::string_view> seen;
  for (std::size_t turn = 0; turn < 4; ++turn) {
    gpu_backend_on(device).context().choose = [&seen, turn](const codegen::Choice& choice) {
      seen.insert(choice.variants[turn % choice.variants.size()]);
      choice.run(turn % choice.variants.size());
    };
    expect_like_reference(device, reduction_work);
    expect_like_reference(device, matmul_work);
  }
  EXPECT_EQ(seen.size(), 3 + 4);
}

TEST(CudaC, TakesIndicesOf64Bits) {
  for (const auto work : {elementwise_work, reduction_work}) {
    expect_like_reference(device_on<WideDriver>("wide"), work);
  }
}

TEST(Shim, CatchesABarrierThatOnlySomeThreadsReach) {
  using namespace codegen;
  Program program{.name = "divergent", .group_size = kGroupSize};
  record(program, true, [] { when(thread_id() < 3, [] { barrier(); }); });
  HostDriver driver;
  void* kernel = driver.compile(program);
  EXPECT_TRUE(throws_with("only some threads", [&] { driver.launch(kernel, {}); }));
}

}  // namespace
}  // namespace taper::test
