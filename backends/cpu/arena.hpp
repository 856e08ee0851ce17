#pragma once

#include <cstddef>
#include <memory_resource>

namespace taper::cpu {

/// Memory from the stack, and beyond that from the heap.
template <std::size_t kBytes>
struct Arena {
  alignas(64) std::byte bytes[kBytes];
  std::pmr::monotonic_buffer_resource memory{bytes, kBytes};
};

}  // namespace taper::cpu
