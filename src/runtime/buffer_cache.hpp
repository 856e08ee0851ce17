#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "runtime/storage.hpp"
#include "taper/backend.hpp"

namespace taper::runtime {

/// Keeps freed buffers for reuse, since the first write to a fresh page costs more than most
/// kernels do. The newest of a size goes out first, being warmest; past the limit the oldest of
/// all is released.
class BufferCache {
 public:
  static constexpr std::size_t kDefaultLimit = std::size_t{1} << 30U;

  explicit BufferCache(backend::Backend& backend) : backend_(backend) {}
  BufferCache(const BufferCache&) = delete;
  BufferCache& operator=(const BufferCache&) = delete;
  ~BufferCache() { shrink_to(0); }

  /// Uninitialised, with one owner. If the backend has no room, empties the cache and asks again.
  Storage* take(std::size_t bytes);
  void put(Storage* storage) noexcept;

  void set_limit(std::size_t bytes);
  std::size_t cached_bytes();

 private:
  struct SizeClass {
    Storage* oldest = nullptr;
    Storage* newest = nullptr;
  };
  static constexpr unsigned kClassesPerDoubling = 8;

  SizeClass& class_of(std::size_t capacity);
  void unlink(Storage* storage) noexcept;
  void shrink_to(std::size_t bytes) noexcept;
  void destroy(Storage* storage) noexcept;

  backend::Backend& backend_;
  std::mutex mutex_;
  std::array<SizeClass, std::size_t{64} * kClassesPerDoubling> classes_{};
  std::size_t limit_ = kDefaultLimit;
  std::size_t cached_ = 0;
  std::uint64_t clock_ = 0;
};

}  // namespace taper::runtime
