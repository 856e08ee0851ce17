#include "runtime/tuner.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <vector>

#include "tests/support/errors.hpp"
#include "tests/support/scratch_folder.hpp"

namespace taper::test {
namespace {

/// Kernels that only move a clock.
class Tuning : public ::testing::Test {
 protected:
  runtime::Tuner new_tuner(const std::string& device = "device") {
    return {device, [this] { return now; }, runtime::DiskCache(folder.path())};
  }

  /// The variant that did the work last.
  std::size_t run(runtime::Tuner& tuner, std::int64_t size = 100, DType dtype = DType::f32) {
    constexpr std::array<std::string_view, 3> kNames{"usual", "second", "third"};
    runs.clear();
    tuner.run({"family", dtype, std::array{size}, std::span(kNames).first(seconds.size())},
              [&](std::size_t variant) {
                runs.push_back(variant);
                if (seconds[variant] < 0) throw Error("no room");
                now += seconds[variant] * slowdown(variant);
              });
    return runs.back();
  }

  std::size_t winner_of(const std::vector<double>& times) {
    seconds = times;
    runtime::Tuner tuner = new_tuner(std::to_string(++devices));
    return run(tuner);
  }

  ScratchFolder folder;
  double now = 0;
  int devices = 0;
  std::vector<double> seconds{1, 0.5};
  std::function<double(std::size_t)> slowdown = [](std::size_t /*variant*/) { return 1; };
  std::vector<std::size_t> runs;
};

TEST_F(Tuning, ACandidateMustWinByATenth) {
  EXPECT_EQ(winner_of({1, 0.91, 2}), 0);
  EXPECT_EQ(winner_of({1, 0.89, 2}), 1);
  EXPECT_EQ(winner_of({1, 0.8, 0.79}), 2);
  EXPECT_EQ(winner_of({1e-6, 2e-6, 0.5e-6}), 2);
  EXPECT_EQ(winner_of({0, 0}), 0);
}

TEST_F(Tuning, AMachineThatSpeedsUpMakesNoWinner) {
  slowdown = [this](std::size_t /*variant*/) {
    return 1 - (0.025 * static_cast<double>(runs.size()));
  };
  EXPECT_EQ(winner_of({1, 1}), 0);
}

TEST_F(Tuning, NeitherCompilingNorOneStallDecides) {
  for (int stalled = 1; stalled <= 17; ++stalled) {
    slowdown = [this, stalled](std::size_t /*variant*/) {
      return std::ssize(runs) == stalled ? 50 : 1;
    };
    EXPECT_EQ(winner_of({1, 1}), 0) << stalled;
    EXPECT_EQ(winner_of({1, 0.8}), 1) << stalled;
  }
}

TEST_F(Tuning, ACandidateThatFailsLosesButTheDefaultsErrorIsTheCallers) {
  EXPECT_EQ(winner_of({1, -1, 0.7}), 2);
  EXPECT_EQ(winner_of({1, -1}), 0);
  EXPECT_TRUE(throws_with("no room", [&] { return winner_of({-1, 1}); }));
}

TEST_F(Tuning, ALoneVariantIsNotTimed) {
  winner_of({1});
  EXPECT_EQ(runs.size(), 1);
}

TEST_F(Tuning, AClassIsTimedOnceEvenWithNoDisk) {
  runtime::Tuner tuner("device", [this] { return now; }, runtime::DiskCache({}));
  run(tuner, 100);
  seconds = {1, 2};
  for (const std::int64_t size : {65, 100, 128}) {
    EXPECT_EQ(run(tuner, size), 1);
    EXPECT_EQ(runs.size(), 1);
  }
  EXPECT_EQ(run(tuner, 64), 0);
  EXPECT_EQ(run(tuner, 129), 0);
  EXPECT_EQ(run(tuner, 100, DType::f64), 0);
  seconds = {1, 2, 2};
  EXPECT_EQ(run(tuner, 100), 0);
}

TEST_F(Tuning, AWinnerOutlivesTheProcessForItsOwnDevice) {
  runtime::Tuner first = new_tuner();
  run(first);
  seconds = {1, 2};
  runtime::Tuner later = new_tuner();
  EXPECT_EQ(run(later), 1);
  EXPECT_EQ(runs.size(), 1);
  runtime::Tuner elsewhere = new_tuner("another");
  EXPECT_EQ(run(elsewhere), 0);
}

TEST_F(Tuning, ADamagedEntryIsTimedAgainAndMended) {
  runtime::Tuner first = new_tuner();
  run(first);
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    std::filesystem::resize_file(entry, entry.file_size() - 1);
  }
  for (const bool is_timed : {true, false}) {
    runtime::Tuner later = new_tuner();
    EXPECT_EQ(run(later), 1);
    EXPECT_EQ(runs.size() > 1, is_timed);
  }
}

TEST(TuningSwitch, OnlyRealGpusTuneUnlessTheVariableSaysOtherwise) {
  using runtime::wants_tuning;
  setenv("TAPER_AUTOTUNE", "1", 1);
  EXPECT_TRUE(wants_tuning(DeviceKind::cpu));
  setenv("TAPER_AUTOTUNE", "0", 1);
  EXPECT_FALSE(wants_tuning(DeviceKind::gpu));
  setenv("TAPER_AUTOTUNE", "on", 1);
  EXPECT_TRUE(
      throws_with("is 'on'; expected 0 or 1", [] { return wants_tuning(DeviceKind::cpu); }));
  unsetenv("TAPER_AUTOTUNE");
  EXPECT_TRUE(wants_tuning(DeviceKind::gpu));
  EXPECT_FALSE(wants_tuning(DeviceKind::software_gpu));
  EXPECT_FALSE(wants_tuning(DeviceKind::cpu));
}

}  // namespace
}  // namespace taper::test
