#include "runtime/disk_cache.hpp"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "tests/support/scratch_folder.hpp"

namespace taper::test {
namespace {

namespace fs = std::filesystem;
using runtime::DiskCache;

std::string first_file(const ScratchFolder& folder) {
  return fs::directory_iterator(folder.path())->path().filename().string();
}

TEST(DiskCache, KeepsAnyBytesUnderTheirOwnKey) {
  const ScratchFolder folder;
  const std::string bytes("\0\r\n\xFF", 4);
  DiskCache(folder.path() / "new/er").store("a\nb", bytes);
  const DiskCache later(folder.path() / "new/er");
  EXPECT_EQ(later.load("a\nb"), bytes);
  EXPECT_EQ(later.load("a"), std::nullopt);
}

TEST(DiskCache, AnyDamageMakesAnEntryAbsentUntilItIsStoredAgain) {
  const ScratchFolder folder;
  const DiskCache cache(folder.path());
  cache.store("key", "value");
  const std::string file = first_file(folder);
  const std::string sound = folder.read(file);
  EXPECT_TRUE(sound.starts_with("Taper 0.")) << "the version is part of the key";
  for (std::size_t i = 0; i < sound.size(); ++i) {
    std::string flipped = sound;
    flipped[i] ^= 1;
    for (const std::string& damaged : {flipped, sound.substr(0, i), sound + sound[i]}) {
      folder.write(file, damaged);
      EXPECT_EQ(cache.load("key"), std::nullopt) << damaged;
    }
  }
  fs::resize_file(folder / file, std::uintmax_t{1} << 32U);
  EXPECT_EQ(cache.load("key"), std::nullopt);
  cache.store("key", "again");
  EXPECT_EQ(cache.load("key"), "again");
}

// Permissions would not stop root, so these are places where nobody can write.
TEST(DiskCache, WhatCannotBeWrittenIsForgotten) {
  const ScratchFolder folder;
  DiskCache(folder.path()).store("key", "value");
  const fs::path entry = folder / first_file(folder);
  fs::remove(entry);
  fs::create_directories(entry / "in the way");
  for (const fs::path& place :
       {folder.path(), fs::path(folder.write("file", "")) / "below", fs::path()}) {
    const DiskCache cache(place);
    cache.store("key", "value");
    EXPECT_EQ(cache.load("key"), std::nullopt);
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 2) << "a draft was left";
}

TEST(DiskCache, ConcurrentWritersNeverShowAMixture) {
  const ScratchFolder folder;
  std::vector<std::jthread> writers;
  for (const char letter : {'a', 'b', 'c'}) {
    writers.emplace_back([&folder, letter] {
      const DiskCache cache(folder.path());
      for (int turn = 0; turn < 30; ++turn) {
        cache.store("key", std::string(20'000, letter));
        const std::string value = cache.load("key").value_or("lost");
        EXPECT_TRUE(value == std::string(20'000, value[0]));
      }
    });
  }
}

}  // namespace
}  // namespace taper::test
