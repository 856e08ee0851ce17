#pragma once

#include <cstdint>

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace taper::stream {

/// While it lives, this thread's arithmetic takes denormals as zero. A decaying state would
/// otherwise run many times slower.
class FlushDenormals {
 public:
  // Writing the mode is slow, and most hosts have set it already.
  FlushDenormals() noexcept : previous_(mode()) {
    if (!was_flushing()) set_mode(previous_ | kFlush);
  }
  ~FlushDenormals() {
    if (!was_flushing()) set_mode(previous_);
  }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

  /// Whether the thread flushes them already.
  static bool is_active() noexcept { return (mode() & kFlush) == kFlush; }

 private:
#if defined(__x86_64__) || defined(_M_X64)
  using Mode = unsigned;
  static constexpr Mode kFlush = 0x8040;  // MXCSR's flush-to-zero and denormals-are-zero.
  static Mode mode() { return _mm_getcsr(); }
  static void set_mode(Mode value) { _mm_setcsr(value); }
#elif defined(__aarch64__)
  using Mode = std::uint64_t;
  static constexpr Mode kFlush = Mode{1} << 24;  // FPCR.FZ
  static Mode mode() {
    Mode value = 0;
    asm volatile("mrs %0, fpcr" : "=r"(value));
    return value;
  }
  static void set_mode(Mode value) { asm volatile("msr fpcr, %0" : : "r"(value) : "memory"); }
#else
  using Mode = unsigned;
  static constexpr Mode kFlush = 0;
  static Mode mode() { return 0; }
  static void set_mode(Mode /*value*/) {}
#endif

  bool was_flushing() const { return (previous_ & kFlush) == kFlush; }

  Mode previous_;
};

}  // namespace taper::stream
