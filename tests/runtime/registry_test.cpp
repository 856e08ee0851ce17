#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "backends/reference/reference_backend.hpp"
#include "taper/taper.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/scratch_folder.hpp"

namespace taper {
namespace {

using test::throws_with;

class Modules : public ::testing::Test {
 protected:
  void SetUp() override { search(TAPER_TEST_MODULES); }
  void TearDown() override { unsetenv("TAPER_BACKEND_PATH"); }

  static void search(const std::string& path) { setenv("TAPER_BACKEND_PATH", path.c_str(), 1); }
  static bool is_listed(const char* name) { return std::ranges::count(backend_names(), name) > 0; }
};

TEST_F(Modules, AreListedWithoutBeingLoaded) {
  EXPECT_TRUE(is_listed("stale"));
  EXPECT_EQ(backend_names()[0], "reference");
  EXPECT_EQ(backend_names()[1], "cpu");
}

TEST_F(Modules, OneBuiltForAnotherInterfaceAsksToBeRebuilt) {
  EXPECT_TRUE(throws_with("rebuild the module", [] { return Device("stale"); }));
}

TEST_F(Modules, OneWithNoDeviceGivesItsReason) {
  EXPECT_EQ(test::error_of([] { return Device("deviceless:3"); }),
            "backend 'deviceless:3' is unavailable: no card in slot '3'");
}

TEST_F(Modules, ADamagedFileMakesOnlyItsBackendUnavailable) {
  const test::ScratchFolder folder;
  folder.write("taper_backend_torn.so", "not a library");
  search(folder.path());
  EXPECT_TRUE(throws_with("'torn' is unavailable", [] { return Device("torn"); }));
  EXPECT_EQ(Device("cpu").name(), "cpu");
}

TEST_F(Modules, AreNeverTakenFromTheWorkingDirectory) {
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(TAPER_TEST_MODULES);
  search(":/no/such/folder:");
  EXPECT_FALSE(is_listed("stale"));
  std::filesystem::current_path(before);
}

TEST(Registry, AnUnknownNameListsTheKnownOnes) {
  EXPECT_TRUE(throws_with("unknown backend 'gpu'; this installation has reference, cpu",
                          [] { return Device("gpu"); }));
  EXPECT_TRUE(throws_with("unknown backend", [] { return Device("../cpu"); }));
}

TEST(Registry, OneNameIsOneDevice) {
  EXPECT_EQ(Device("cpu"), Device("cpu:"));
  EXPECT_NE(Device("cpu"), Device("reference"));
}

TEST(Registry, ALinkedBackendIsAddedByACallAndOnlyOnce) {
  const backend::Factory create = [](const char*) { return reference::make_backend().release(); };
  backend::register_backend("linked", create);
  EXPECT_EQ((ones({2}, {.device = Device("linked")}) * 3).sum().item<float>(), 6);
  EXPECT_TRUE(throws_with("already", [&] { backend::register_backend("linked", create); }));
  EXPECT_TRUE(throws_with("a-z", [&] { backend::register_backend("Two:Parts", create); }));
}

}  // namespace
}  // namespace taper
