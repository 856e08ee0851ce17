#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <string_view>

#include "kernels/target.hpp"

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  if (const char* forced = std::getenv("TAPER_CPU_TARGET")) {
    const auto is_forced = [&](auto target) { return taper::kernels::name(target) == forced; };
    if (std::ranges::none_of(taper::kernels::supported_targets(), is_forced)) {
      std::cout << "skipped: this machine has no " << forced << '\n';
      return kSkipped;
    }
  }
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
