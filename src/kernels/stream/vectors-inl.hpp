// The vector types of the streaming kernels, and their stores. Include after hwy/highway.h.

#if defined(TAPER_KERNELS_STREAM_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPER_KERNELS_STREAM_VECTORS_INL
#undef TAPER_KERNELS_STREAM_VECTORS_INL
#else
#define TAPER_KERNELS_STREAM_VECTORS_INL
#endif

#include "kernels/lanes-inl.hpp"
#include "kernels/stream/steps.hpp"

// A tile stays in registers only if the loops over it are unrolled early.
#define TAPER_UNROLL _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE::streaming {

namespace hn = hwy::HWY_NAMESPACE;
using namespace taper::kernels::stream;

/// Spans frames, or the values of a whole block.
template <class T>
using WideTag = hn::CappedTag<T, 64 / sizeof(T)>;

/// Spans channels. Layers come in multiples of 8, so 512 bits would often be half empty.
template <class T>
using ChannelTag = hn::CappedTag<T, 32 / sizeof(T)>;

template <class D>
constexpr std::ptrdiff_t kLanes = hn::MaxLanes(D());

/// Writes the first `count` lanes, at least one, and nothing beyond them. Unlike a masked store,
/// these pieces are forwarded to the loads of the next step, and are quick on every AMD core.
template <class D>
HWY_INLINE void store_exactly(hn::Vec<D> value, D d, hn::TFromD<D>* target,
                              [[maybe_unused]] std::ptrdiff_t count) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kLanes<D> > 1) {
    if (count < kLanes<D>) {
      constexpr std::ptrdiff_t kHalf = kLanes<D> / 2;
      const hn::Half<D> half;
      auto rest = hn::LowerHalf(half, value);
      if (count > kHalf) {
        hn::StoreU(rest, half, target);
        rest = hn::UpperHalf(half, value);
        target += kHalf;
        count -= kHalf;
      }
      return store_exactly(rest, half, target, count);
    }
  }
#endif
  hn::StoreU(value, d, target);
}

template <class D>
HWY_INLINE hn::Vec<D> finite_or_zero(D /*d*/, hn::Vec<D> x) {
  return hn::IfThenElseZero(hn::IsFinite(x), x);
}

}  // namespace taper::kernels::HWY_NAMESPACE::streaming
HWY_AFTER_NAMESPACE();

#endif
