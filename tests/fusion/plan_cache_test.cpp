#include "runtime/fusion/plan_cache.hpp"

#include <gtest/gtest.h>

namespace taper::fusion {
namespace {

Signature key(std::size_t number, std::size_t bytes = 8) {
  Signature signature;
  while (signature.bytes() < bytes) signature.add(static_cast<std::int64_t>(number));
  return signature;
}

TEST(PlanCache, DropsThePlanThatHasGoneLongestWithoutUse) {
  PlanCache cache;
  const auto plan = std::make_shared<Plan>();
  for (std::size_t i = 0; i < PlanCache::kMaxPlans; ++i) cache.insert(key(i), plan);
  EXPECT_EQ(cache.find(key(0)), plan);
  cache.insert(key(PlanCache::kMaxPlans), plan);
  EXPECT_EQ(cache.find(key(0)), plan);
  EXPECT_EQ(cache.find(key(1)), nullptr);
  EXPECT_EQ(cache.find(key(2)), plan);
}

TEST(PlanCache, IsBoundedInBytes) {
  constexpr std::size_t kLarge = PlanCache::kMaxBytes / 2 + 8;
  PlanCache cache;
  const auto plan = std::make_shared<Plan>();
  cache.insert(key(1, kLarge), plan);
  cache.insert(key(2, kLarge), plan);
  cache.insert(key(3, 2 * kLarge), plan);
  EXPECT_EQ(plan.use_count(), 2);
  EXPECT_EQ(cache.find(key(2, kLarge)), plan);
}

}  // namespace
}  // namespace taper::fusion
