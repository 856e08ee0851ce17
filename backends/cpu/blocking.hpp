#pragma once

#include <algorithm>
#include <cstdint>

#include "base/shape_math.hpp"

namespace taper::cpu {

/// Multiply-adds that are worth handing to another thread.
inline constexpr std::int64_t kTaskWork = std::int64_t{1} << 17;

/// The step that cuts `size` into the fewest even parts of about `limit` at most. Where there is
/// more than one part, it is a multiple of `multiple`.
constexpr std::int64_t even_step(std::int64_t size, std::int64_t limit, std::int64_t multiple = 1) {
  if (size <= limit) return size;
  return round_up(ceil_div(size, ceil_div(size, limit > 0 ? limit : 1)), multiple);
}

struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// One of the parts into which `step` cuts `size`.
constexpr Range part_of(std::int64_t size, std::int64_t step, std::int64_t index) {
  return {index * step, std::min(step, size - index * step)};
}

/// Floats in a cache line, and in the widest vector.
inline constexpr std::int64_t kLineFloats = 16;

/// At least `floats`, and an odd number of cache lines: arrays so far apart use every set of a
/// cache.
constexpr std::int64_t spread_stride(std::int64_t floats) {
  return (ceil_div(floats, kLineFloats) | 1) * kLineFloats;
}

}  // namespace taper::cpu
