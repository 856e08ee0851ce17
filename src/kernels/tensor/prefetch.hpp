#pragma once

namespace taper::kernels {

/// Whether a loop that only streams through memory gains by asking for lines ahead. Intel's cores
/// do. On AMD's it disturbs the hardware's prefetcher, and costs up to a quarter of the bandwidth.
inline bool streams_gain_by_prefetch() {
#if defined(__x86_64__)
  return __builtin_cpu_is("amd") == 0;
#else
  return true;
#endif
}

}  // namespace taper::kernels
