// The vector types of the streaming kernels, and their stores. Include after hwy/highway.h.

#if defined(TAPER_KERNELS_STREAM_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPER_KERNELS_STREAM_VECTORS_INL
#undef TAPER_KERNELS_STREAM_VECTORS_INL
#else
#define TAPER_KERNELS_STREAM_VECTORS_INL
#endif

#include <limits>
#include <type_traits>

#include "kernels/lanes-inl.hpp"
#include "kernels/stream/steps.hpp"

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

/// Whether a step on frames of so few channels should keep to ChannelTag. One 512-bit instruction
/// in a block lowers some cores' clock for all of it, which only a wide layer earns back.
template <class T>
constexpr bool is_narrow(std::ptrdiff_t channels) {
  return channels <= kLanes<ChannelTag<T>>;
}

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

/// Writes 1 to kLanes values, with a masked store on the targets where that is always quick.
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
  bool is_exact;  ///< Nothing may be written beyond the values.
};

template <class T>
HWY_INLINE Destination<T> destination_of(const Signal& output, T* const* slots,
                                         std::ptrdiff_t row = 0) {
  return {output.at(slots, row, 0), output.slot == kOutputSlot};
}

/// output[i] = function(left[i], right[i]) for `count` values. Reads no others.
template <class T, class D = WideTag<T>, class Function>
HWY_INLINE void transform(const T* left, const T* right, Destination<T> output,
                          std::ptrdiff_t count, Function function) {
  const D d;
  const std::ptrdiff_t whole = count & -kLanes<D>;
  for (std::ptrdiff_t i = 0; i < whole; i += kLanes<D>) {
    hn::StoreU(function(hn::LoadU(d, left + i), hn::LoadU(d, right + i)), d, output.values + i);
  }
  const std::ptrdiff_t rest = count & (kLanes<D> - 1);
  if (rest == 0) return;
  const auto last = function(load_part(d, left + whole, rest), load_part(d, right + whole, rest));
  if (output.is_exact) return store_part(last, d, output.values + whole, rest);
  hn::StoreU(last, d, output.values + whole);
}

template <class D>
HWY_INLINE hn::Vec<D> finite_or_zero(D d, hn::Vec<D> x) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (std::is_same_v<hn::TFromD<D>, float>) {
    // Four bits for each class of value: NaN and the infinities give 0, and the rest are kept.
    const auto table = hn::Set(hn::RebindToSigned<D>(), 0x00880088).raw;
    if constexpr (kLanes<D> == 16) return {_mm512_fixupimm_ps(x.raw, x.raw, table, 0)};
    if constexpr (kLanes<D> == 8) return {_mm256_fixupimm_ps(x.raw, x.raw, table, 0)};
    if constexpr (kLanes<D> <= 4) return {_mm_fixupimm_ps(x.raw, x.raw, table, 0)};
  }
#endif
  const auto infinity = hn::Set(d, std::numeric_limits<hn::TFromD<D>>::infinity());
  return hn::IfThenElseZero(hn::Lt(hn::Abs(x), infinity), x);
}

}  // namespace taper::kernels::HWY_NAMESPACE::streaming
HWY_AFTER_NAMESPACE();

#endif
