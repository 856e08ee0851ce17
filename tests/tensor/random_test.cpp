#include <gtest/gtest.h>

#include <cmath>

#include "tests/tensor/values.hpp"

namespace taper::test {
namespace {

TEST(Random, StartsWithPhiloxsPublishedFirstBlock) {
  Floats expected;
  for (const std::uint32_t word : {0x6627E8D5U, 0xE169C58DU, 0xBC57AC4CU, 0x9B00DBD8U}) {
    expected.push_back(std::ldexp(static_cast<float>(word >> 8U), -24));
  }
  manual_seed(0);
  EXPECT_EQ(values(rand({4})), expected);
}

TEST(Random, OneSeedGivesTheSameValuesOnAnyBackendAndThreadCount) {
  const auto draw = [](std::uint64_t seed, const char* device, int threads) {
    const int before = num_threads();
    set_num_threads(threads);
    manual_seed(seed);
    const Tensor numbers = randn({20'001}, {.device = Device(device)});
    set_num_threads(before);
    return values(numbers);
  };
  EXPECT_EQ(draw(7, "cpu", 3), draw(7, "reference", 1));
  EXPECT_NE(draw(7, "cpu", 1), draw(8, "cpu", 1));
}

TEST(Random, EachCallMovesTheSequenceOn) {
  manual_seed(1);
  const Tensor first = rand({5});
  EXPECT_FALSE((first.unsqueeze(1) == rand({5})).any().item<bool>());
}

}  // namespace
}  // namespace taper::test
