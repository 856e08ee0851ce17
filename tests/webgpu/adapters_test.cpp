#include "backends/webgpu/adapters.hpp"

#include <gtest/gtest.h>

#include <vector>

#include "taper/device.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/program.hpp"

namespace taper::test {
namespace {

using webgpu::AdapterClass;
using webgpu::pick_adapter;

std::vector<webgpu::Adapter> three_adapters() {
  return {{"Emulator", "Mesa", "vulkan", AdapterClass::software},
          {"Built-in", "", "vulkan", AdapterClass::integrated},
          {"Card", "", "dx12", AdapterClass::discrete}};
}

bool holds(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

TEST(Adapters, HardwareComesFirstAndANameNarrowsTheChoice) {
  EXPECT_EQ(pick_adapter(three_adapters(), ""), 2);
  EXPECT_EQ(pick_adapter(three_adapters(), "1"), 1);
  EXPECT_EQ(pick_adapter(three_adapters(), "2"), 0);
  EXPECT_EQ(pick_adapter(three_adapters(), "vulkan"), 1);
  EXPECT_EQ(pick_adapter(three_adapters(), "vulkan:1"), 0);
  EXPECT_EQ(pick_adapter(three_adapters(), "dx12"), 2);
}

TEST(Adapters, AMissingOneIsRefusedWithThoseThatExist) {
  for (const char* name : {"metal", "3", "dx12:1"}) {
    EXPECT_TRUE(
        throws_with("webgpu:0 is Card on dx12; webgpu:1 is Built-in on vulkan; webgpu:2 is "
                    "software adapter Emulator on vulkan, Mesa",
                    [&] { return pick_adapter(three_adapters(), name); }));
  }
  for (const char* name : {"opengl", "-1", "1x", "vulkan:x", "99999999999999999999"}) {
    EXPECT_TRUE(
        throws_with("is no adapter's name", [&] { return pick_adapter(three_adapters(), name); }));
  }
}

TEST(Adapters, VulkanAndMetalAreNamesOfDevices) {
  EXPECT_EQ(Device("vulkan"), Device("webgpu:vulkan"));
  EXPECT_TRUE(holds(Device("vulkan").description(), " on vulkan"));
  EXPECT_TRUE(throws_with("there is no adapter 'metal'", [] { return Device("metal"); }));
  const Outcome outcome = run_taper({"bench", "ops/add", "--smoke", "-B", "vulkan"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST(Adapters, ASoftwareOneIsLabelledAndNeverPickedUnasked) {
  const Device device("webgpu");
  if (!holds(device.description(), "llvmpipe")) GTEST_SKIP() << "this machine has a GPU";
  EXPECT_EQ(device.kind(), DeviceKind::software_gpu);
  EXPECT_NE(Device::best(), device);
  EXPECT_TRUE(holds(run_taper({"backends"}).out, "software adapter llvmpipe"));
  const Outcome outcome = run_taper({"bench", "ops/add", "--smoke"});
  EXPECT_TRUE(holds(outcome.out, "cpu"));
  EXPECT_FALSE(holds(outcome.out, "webgpu"));
}

TEST(Adapters, WithNoDriverTheBackendIsUnavailableAndTheProgramRuns) {
  const std::vector<std::string> no_driver{"VK_DRIVER_FILES=/dev/null"};
  const Outcome outcome = run_taper({"backends"}, no_driver);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(holds(outcome.out, "driver offers an adapter")) << outcome.out;
  EXPECT_TRUE(is_refusal(run_taper({"check", "-B", "webgpu"}, no_driver), "offers an adapter"));
}

}  // namespace
}  // namespace taper::test
