#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "taper/device.hpp"

namespace taper::test {

/// `cpu`, with a log of its work and with no cache of buffers. It is for one thread.
Device logged_device();

struct Work {
  /// The backend's functions that did any, in order and parted by spaces.
  std::string calls;
  /// Instructions that were run on each element of a map, over all maps.
  std::size_t steps = 0;
  /// The most memory that was in use at once, beyond what was at the start.
  std::ptrdiff_t peak_bytes = 0;
};

/// What logged_device() does during `action`.
Work work_of(const std::function<void()>& action);

}  // namespace taper::test
