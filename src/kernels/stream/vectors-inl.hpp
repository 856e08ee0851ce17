// The vector types of the streaming kernels, and their stores. Include after hwy/highway.h.

#if defined(TAPER_KERNELS_STREAM_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPER_KERNELS_STREAM_VECTORS_INL
#undef TAPER_KERNELS_STREAM_VECTORS_INL
#else
#define TAPER_KERNELS_STREAM_VECTORS_INL
#endif

#include <type_traits>

#include "kernels/lanes-inl.hpp"
#include "kernels/stream/steps.hpp"

// A tile stays in registers only if the loops over it are unrolled early.
#define TAPER_UNROLL _Pragma("GCC unroll 32")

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

/// The same, as one masked store where that is quick on every core.
template <class D>
HWY_INLINE void store_part(hn::Vec<D> value, D d, hn::TFromD<D>* target, std::ptrdiff_t count) {
  if constexpr (HWY_TARGET == HWY_AVX3) {
    lanes::store_first(value, d, target, count);
  } else {
    store_exactly(value, d, target, count);
  }
}

/// Reads 1 to kLanes values and nothing beyond them. The other lanes are 0.
template <class D>
HWY_INLINE hn::Vec<D> load_part(D d, const hn::TFromD<D>* source, std::ptrdiff_t count) {
#if HWY_MEM_OPS_MIGHT_FAULT
  return lanes::load_first(d, source, count, hn::Zero(d));
#else
  return hn::MaskedLoad(hn::FirstN(d, static_cast<std::size_t>(count)), d, source);
#endif
}

/// Where a step's values go. Each of the arena's signals ends on a whole vector, and the next step
/// can load from a whole store sooner than from a part of one.
template <class T>
struct Destination {
  T* values;
  bool is_callers;
};

template <class T>
HWY_INLINE Destination<T> destination_of(const Signal& output, T* const* slots,
                                         std::ptrdiff_t row = 0) {
  return {output.at(slots, row, 0), output.slot == kOutputSlot};
}

/// output[i] = function(left[i], right[i]) for `count` values, at least one. Reads no others.
template <class T, class Function>
HWY_INLINE void transform(const T* left, const T* right, Destination<T> output,
                          std::ptrdiff_t count, Function function) {
  using D = WideTag<T>;
  const D d;
  T* y = output.values;
  if (count > kLanes<D>) {
    std::ptrdiff_t i = 0;
    for (; i < count - kLanes<D>; i += kLanes<D>) {
      hn::StoreU(function(hn::LoadU(d, left + i), hn::LoadU(d, right + i)), d, y + i);
    }
    left += i;
    right += i;
    y += i;
    count -= i;
  }
  const auto last = function(load_part(d, left, count), load_part(d, right, count));
  if (output.is_callers) return store_part(last, d, y, count);
  hn::StoreU(last, d, y);
}

template <class D>
HWY_INLINE hn::Vec<D> finite_or_zero(D /*d*/, hn::Vec<D> x) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (std::is_same_v<hn::Vec<D>, hn::Vec512<float>>) {
    constexpr int kZeroForNanAndInfinity = 0x00880088;  // Four bits for each class of value.
    return {_mm512_fixupimm_ps(x.raw, x.raw, _mm512_set1_epi32(kZeroForNanAndInfinity), 0)};
  }
#endif
  return hn::IfThenElseZero(hn::IsFinite(x), x);
}

}  // namespace taper::kernels::HWY_NAMESPACE::streaming
HWY_AFTER_NAMESPACE();

#endif
