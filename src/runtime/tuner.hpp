#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "base/function_ref.hpp"
#include "runtime/disk_cache.hpp"
#include "taper/device.hpp"

namespace taper::runtime {

/// TAPER_AUTOTUNE if it is set, and otherwise whether the device is a real GPU.
bool wants_tuning(DeviceKind kind);

/// A steady clock's reading.
double seconds_now();

/// Finds the quickest of a backend's kernels for each class of work, and remembers it.
class Tuner {
 public:
  /// Waits for the device's work, and then tells the time in seconds.
  using Clock = std::function<double()>;
  /// Does the whole work, and may be called any number of times.
  using RunVariant = FunctionRef<void(std::size_t variant)>;

  struct Work {
    std::string_view family;
    DType dtype;
    std::span<const std::int64_t> sizes;  ///< A class reaches from one power of two to the next.
    std::span<const std::string_view> variants;  ///< The valid ones, with the default first.
  };

  Tuner(std::string device, Clock clock, DiskCache cache = DiskCache::of_user("tuning"))
      : device_(std::move(device)), clock_(std::move(clock)), cache_(std::move(cache)) {}

  /// Leaves the work done by its class's winner, after a contest if none is known. A candidate
  /// that throws a taper::Error loses. Any thread may call this.
  void run(const Work& work, RunVariant run_variant);

 private:
  std::size_t winner_for(const Work& work, RunVariant run_variant);

  std::string device_;
  Clock clock_;
  DiskCache cache_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::size_t> winners_;
};

}  // namespace taper::runtime
