#pragma once

#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace taper::stream {

/// Where each knob was last set. Any thread may write one.
using KnobTargets = std::vector<std::atomic<double>>;
static_assert(std::atomic<double>::is_always_lock_free);

/// The length of a ramp or a fade. Where nobody has given a rate, the commonest is assumed.
inline std::int64_t frames_in(double seconds, std::optional<double> sample_rate) {
  return std::llround(seconds * sample_rate.value_or(48000));
}

/// One knob as a model sees it: it goes to each new target in a straight line.
class KnobRamp {
 public:
  KnobRamp(const std::atomic<double>& setting, std::int64_t frames)
      : setting_(&setting), frames_(frames) {
    jump();
  }

  void jump() noexcept {
    target_ = setting_->load(std::memory_order_relaxed);
    remaining_ = 0;
  }

  /// Gives the next `count` frames their values, `stride` apart.
  template <class T>
  void write(T* values, std::size_t stride, std::size_t count) noexcept {
    if (const double target = setting_->load(std::memory_order_relaxed); target != target_) {
      start_ = value();
      target_ = target;
      remaining_ = frames_;
    }
    std::size_t t = 0;
    for (; t < count && remaining_ > 0; ++t) {
      --remaining_;
      values[t * stride] = static_cast<T>(value());
    }
    for (; t < count; ++t) values[t * stride] = static_cast<T>(target_);
  }

 private:
  double value() const noexcept {
    if (remaining_ == 0) return target_;
    const double left = static_cast<double>(remaining_) / static_cast<double>(frames_);
    return left * start_ + (1 - left) * target_;
  }

  const std::atomic<double>* setting_;
  std::int64_t frames_;
  std::int64_t remaining_ = 0;
  double start_ = 0;
  double target_ = 0;
};

}  // namespace taper::stream
