#pragma once

#include <cstdint>

namespace taper::conformance {

/// SplitMix64. The standard distributions differ between libraries, and a seed must give the same
/// inputs everywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9E3779B97F4A7C15U;
    mixed = (mixed ^ (mixed >> 30U)) * 0xBF58476D1CE4E5B9U;
    mixed = (mixed ^ (mixed >> 27U)) * 0x94D049BB133111EBU;
    return mixed ^ (mixed >> 31U);
  }
  /// In [0, 1).
  double unit() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }
  /// In [0, count).
  int below(std::int64_t count) { return static_cast<int>(unit() * static_cast<double>(count)); }

 private:
  std::uint64_t state_;
};

}  // namespace taper::conformance
