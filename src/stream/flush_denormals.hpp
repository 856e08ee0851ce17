#pragma once

#include <cstdint>

#if defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>
#endif

namespace taper::stream {

/// While it lives, this thread's arithmetic takes denormals as zero. A decaying state would
/// otherwise run many times slower.
class FlushDenormals {
 public:
  FlushDenormals() noexcept : FlushDenormals(mode()) {}
  /// For a caller that comes often, and keeps `flushed_before` from one call to the next.
  explicit FlushDenormals(bool& flushed_before) noexcept
      : FlushDenormals(flushed_before && is_still_active() ? kFlush : mode()) {
    flushed_before = was_flushing();
  }
  ~FlushDenormals() {
    if (!was_flushing()) set_mode(previous_);
  }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

  /// Whether a thread that flushed them still does. For another it is slow, and raises a flag.
  static bool is_still_active() noexcept {
#if defined(__x86_64__) || defined(_M_X64)
    // On AMD cores, reading the mode takes longer than a small layer, so two sums show it instead:
    // a denormal plus the least normal number, and a difference that would be denormal.
    static const volatile std::int64_t left = 0x00000001'00c00000;
    constexpr std::int64_t kRight = 0x00800000'80800000;
    constexpr std::int64_t kFlushedSums = 0x00800000'00000000;
    const __m128 sums = _mm_add_ps(_mm_castsi128_ps(_mm_cvtsi64_si128(left)),
                                   _mm_castsi128_ps(_mm_cvtsi64_si128(kRight)));
    return _mm_cvtsi128_si64(_mm_castps_si128(sums)) == kFlushedSums;
#else
    return (mode() & kFlush) == kFlush;
#endif
  }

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

  // Writing the mode is slow, and most hosts have set it already.
  explicit FlushDenormals(Mode previous) noexcept : previous_(previous) {
    if (!was_flushing()) set_mode(previous_ | kFlush);
  }

  bool was_flushing() const { return (previous_ & kFlush) == kFlush; }

  Mode previous_;
};

}  // namespace taper::stream
