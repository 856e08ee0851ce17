#include "runtime/parallel.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "taper/device.hpp"
#include "tests/support/errors.hpp"

namespace taper::runtime {
namespace {

class ParallelFor : public ::testing::Test {
 protected:
  void SetUp() override { set_num_threads(4); }
  void TearDown() override { set_num_threads(before_); }

 private:
  int before_ = num_threads();
};

bool visits_each_index_once(std::int64_t count, std::int64_t grain) {
  std::vector<std::atomic<int>> visits(count);
  std::atomic<bool> is_aligned = true;
  parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end) {
    if (begin % grain != 0) is_aligned = false;
    for (std::int64_t i = begin; i < end; ++i) ++visits[i];
  });
  return is_aligned && std::ranges::all_of(visits, [](const auto& times) { return times == 1; });
}

TEST_F(ParallelFor, VisitsEachIndexOnce) {
  for (const std::int64_t count : {0, 1, 2, 5, 63, 64, 65, 1000, 4099}) {
    for (const std::int64_t grain : {1, 3, 64, 5000}) {
      EXPECT_TRUE(visits_each_index_once(count, grain)) << count << " by " << grain;
    }
  }
}

TEST_F(ParallelFor, WakesASleepingWorker) {
  ASSERT_TRUE(visits_each_index_once(100, 1));
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  // Each range waits for the other, so this ends only if two threads run them.
  std::atomic<int> arrived = 0;
  parallel_for(2, 1, [&](std::int64_t, std::int64_t) {
    ++arrived;
    while (arrived < 2) std::this_thread::yield();
  });
  EXPECT_EQ(arrived, 2);
}

TEST_F(ParallelFor, OneThreadMeansTheCallerAlone) {
  set_num_threads(1);
  std::vector<std::thread::id> runners;
  parallel_for(1000, 1,
               [&](std::int64_t, std::int64_t) { runners.push_back(std::this_thread::get_id()); });
  EXPECT_EQ(runners, std::vector{std::this_thread::get_id()});
}

TEST_F(ParallelFor, NestedAndConcurrentCallsFinish) {
  std::atomic<int> faults = 0;
  const auto nest = [&] {
    for (int round = 0; round < 50; ++round) {
      parallel_for(8, 1, [&](std::int64_t, std::int64_t) {
        if (!visits_each_index_once(50, 2)) ++faults;
      });
    }
  };
  std::thread other(nest);
  nest();
  other.join();
  EXPECT_EQ(faults, 0);
}

TEST_F(ParallelFor, AnExceptionReachesTheCallerAndThePoolGoesOn) {
  EXPECT_TRUE(test::throws_with("last range", [] {
    parallel_for(64, 1, [](std::int64_t, std::int64_t end) {
      if (end == 64) throw Error("last range");
    });
  }));
  EXPECT_TRUE(visits_each_index_once(64, 1));
}

TEST_F(ParallelFor, ABadThreadCountIsRefused) {
  EXPECT_TRUE(test::throws_with("got 0", [] { set_num_threads(0); }));
  EXPECT_EQ(num_threads(), 4);
}

}  // namespace
}  // namespace taper::runtime
