#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace taper::stream {

inline constexpr std::size_t kCacheLine = 64;

template <class T>
struct CacheLineAllocator {
  using value_type = T;

  CacheLineAllocator() = default;
  template <class Other>
  explicit CacheLineAllocator(const CacheLineAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), std::align_val_t{kCacheLine}));
  }
  void deallocate(T* values, std::size_t /*count*/) noexcept {
    ::operator delete(values, std::align_val_t{kCacheLine});
  }
  friend bool operator==(CacheLineAllocator, CacheLineAllocator) = default;
};

template <class T>
using AlignedVector = std::vector<T, CacheLineAllocator<T>>;

}  // namespace taper::stream
