#pragma once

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

}  // namespace taper::cpu
