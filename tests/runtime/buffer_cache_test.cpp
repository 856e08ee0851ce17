#include "runtime/buffer_cache.hpp"

#include <gtest/gtest.h>

#include "backends/reference/reference_backend.hpp"
#include "taper/taper.hpp"

namespace taper::runtime {
namespace {

class Cache : public ::testing::Test {
 protected:
  std::unique_ptr<backend::Backend> host = reference::make_backend();
  BufferCache cache{*host};
};

TEST_F(Cache, GivesBackTheNewestBufferOfASize) {
  Storage* first = cache.take(4096);
  Storage* second = cache.take(4096);
  cache.put(first);
  cache.put(second);
  EXPECT_EQ(cache.cached_bytes(), 8192U);
  EXPECT_EQ(cache.take(4090), second);
  EXPECT_EQ(cache.cached_bytes(), 4096U);
  cache.put(second);
}

TEST_F(Cache, ABufferIsLargeEnoughAndAtMostAnEighthLarger) {
  for (std::size_t bytes = 64; bytes < 5'000'000; bytes += (bytes / 7) + 1) {
    Storage* storage = cache.take(bytes);
    EXPECT_GE(storage->capacity, bytes);
    EXPECT_LE(storage->capacity, bytes + (bytes / 8));
    cache.put(storage);
  }
}

TEST_F(Cache, PastItsLimitReleasesTheOldest) {
  cache.set_limit(6144);
  Storage* const buffers[] = {cache.take(2048), cache.take(1024), cache.take(4096),
                              cache.take(8192)};
  for (Storage* storage : buffers) cache.put(storage);
  // The third pushed the first out, and the fourth would never fit.
  EXPECT_EQ(cache.cached_bytes(), 1024U + 4096U);
  cache.set_limit(0);
  EXPECT_EQ(cache.cached_bytes(), 0U);
}

TEST(DeviceCache, HoldsATensorsBufferOnceItsLastViewIsGone) {
  const Device device("reference");
  device.set_cache_limit(0);
  device.set_cache_limit(1 << 20);
  Tensor view = empty({32, 32}, {.device = device}).select(0, 3);
  EXPECT_EQ(device.cached_bytes(), 0U);
  view = Tensor();
  EXPECT_EQ(device.cached_bytes(), 4096U);
}

}  // namespace
}  // namespace taper::runtime
