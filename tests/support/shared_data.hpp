#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

namespace taper::test {

/// The folder of public models and recordings, which is not part of the project.
inline std::filesystem::path shared_data() {
  const char* folder = std::getenv("TAPER_TEST_DATA");
  return std::filesystem::absolute(folder != nullptr ? folder : "../shared/data");
}

}  // namespace taper::test

#define TAPER_SKIP_WITHOUT_SHARED_DATA()                      \
  if (!std::filesystem::exists(::taper::test::shared_data())) \
  GTEST_SKIP() << ::taper::test::shared_data() << " is absent; set TAPER_TEST_DATA"
