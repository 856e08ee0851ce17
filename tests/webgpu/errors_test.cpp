#include "tests/support/errors.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cstdlib>

#include "backends/webgpu/webgpu_driver.hpp"
#include "codegen/builder.hpp"
#include "tests/webgpu/devices.hpp"

namespace taper::test {
namespace {

void expect_working(Device device) {
  EXPECT_EQ((ones({5}, {.device = device}) * 2).sum().item<float>(), 10);
}

TEST(GpuErrors, ATensorThatNoBufferHoldsIsRefused) {
  const Device device("webgpu");
  EXPECT_TRUE(throws_with("out of device memory",
                          [&] { return empty({1 << 26, 1 << 26}, {.device = device}); }));
  expect_working(device);
}

TEST(GpuErrors, MemoryKeptForReuseIsGivenUpBeforeAnAllocationFails) {
  const Device device = altered_device("small");
  const auto kibibytes = [&](std::int64_t count) {
    return ones({count * 256}, {.device = device});
  };
  // Leaves two tensors in the cache, and the sort's three temporaries.
  argsort(kibibytes(128));
  const Tensor most = kibibytes(896);
  EXPECT_TRUE(throws_with("out of device memory", [&] { return kibibytes(256); }));
  EXPECT_EQ(most.sum().item<float>(), 896 * 256);
}

TEST(GpuErrors, EveryUseOfALostDeviceThrows) {
  for (const std::string state : {"idle", "with a batch"}) {
    SCOPED_TRACE(state);
    const Device device = altered_device(state);
    const Tensor x = ones({5}, {.device = device});
    if (state == "idle") device.synchronize();
    const auto& driver =
        static_cast<webgpu::WebGpuDriver&>(*gpu_backend_of(device).context().driver);
    wgpuDeviceDestroy(driver.gpu().device());
    EXPECT_TRUE(throws_with("device is lost", [&] { device.synchronize(); }));
    EXPECT_TRUE(throws_with("device is lost", [&] { return x.to_vector<float>(); }));
    EXPECT_TRUE(throws_with("device is lost", [&] { return x + 1; }));
    EXPECT_TRUE(throws_with("device is lost", [&] { return arange(9, {DType::f32, device}); }));
  }
  expect_working(Device("webgpu"));
}

TEST(GpuErrors, AProgramMayEndWithWorkUnderWay) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leave_work = [] {
    // So that lavapipe is still compiling, on its own thread.
    setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
    Tensor x = ones({4096}, {.device = Device("webgpu")});
    for (int i = 0; i < 20; ++i) x = erf(tanh(sin(log(exp(x)))));
    std::exit(0);
  };
  EXPECT_EXIT(leave_work(), ::testing::ExitedWithCode(0), "");
}

TEST(GpuErrors, ADTypeThatTheAdapterLacksIsNamed) {
  const Device device = altered_device("least");
  EXPECT_TRUE(throws_with("has no f64", [&] { return ones({2}, {DType::f64, device}); }));
  EXPECT_TRUE(throws_with("has no i64", [&] { return arange(3).to(device); }));
  EXPECT_EQ((ones({3}, {.device = device}) > 0).sum().item<int>(), 3);
}

TEST(GpuErrors, TensorsOnTwoDevicesAreNamed) {
  const Tensor x = ones({2}, {.device = Device("webgpu")});
  const std::array others{Device("cpu"), altered_device("least")};
  for (const Device other : others) {
    const auto add = [&] { return x + ones({2}, {.device = other}); };
    EXPECT_TRUE(throws_with("webgpu", add));
    EXPECT_TRUE(throws_with(other.name(), add));
  }
}

TEST(GpuErrors, WorkPastTheAdaptersLimitsIsRefused) {
  const Device device = altered_device("least");
  EXPECT_TRUE(throws_with("more than the device's 8 storage bindings",
                          [&] { return ones({40'000}, {.device = device}).cumsum(0); }));
  EXPECT_TRUE(throws_with(
      "need i64", [&] { return ones({}, {.device = device}).expand({1 << 16, 1 << 16}).sum(); }));
  expect_working(device);
}

TEST(GpuErrors, AFaultyKernelIsRefusedBeforeItIsSubmitted) {
  using namespace codegen;
  Program program{.name = "faulty"};
  EXPECT_TRUE(throws_with("kernel faulty: operands of the wrong type", [&] {
    record(program, false, [] { thread_id() + typed(Type::f32, 1); });
  }));

  const Device device = altered_device("given a faulty kernel");
  program.body = {{Op::leave_loop}};
  EXPECT_TRUE(throws_with(
      "faulty", [&] { return gpu_backend_of(device).context().driver->compile(program); }));
  expect_working(device);
}

}  // namespace
}  // namespace taper::test
