// Loops over a run of f32 whose body is written once, for whole vectors and for the last few
// elements alike, so that an element gets the same arithmetic wherever it falls.

#if defined(TAPER_KERNELS_SWEEP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPER_KERNELS_SWEEP_INL
#undef TAPER_KERNELS_SWEEP_INL
#else
#define TAPER_KERNELS_SWEEP_INL
#endif

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstdint>
#include <limits>

#include "kernels/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE::sweep {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using Floats = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr std::int64_t kLanes = hn::MaxLanes(kTag);
constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE Floats splat(float value) { return hn::Set(kTag, value); }

/// A vector's worth of elements from position `at` of any run.
struct Whole {
  std::int64_t at;

  HWY_INLINE Floats load(const float* run, float /*rest*/ = 0) const {
    return hn::LoadU(kTag, run + at);
  }
  HWY_INLINE void store(Floats value, float* run) const { hn::StoreU(value, kTag, run + at); }
  HWY_INLINE static Floats zero_rest(Floats value) { return value; }
  /// Asks for the line that lies `distance` elements ahead.
  HWY_INLINE void prefetch(const float* run, std::int64_t distance) const {
    if constexpr (kLanes >= 8) hwy::Prefetch(run + at + distance);
  }
};

/// The `count` elements that end a run; the other lanes load as `rest`.
struct Tail {
  std::int64_t at;
  std::int64_t count;

  HWY_INLINE Floats load(const float* run, float rest = 0) const {
    return lanes::load_first(kTag, run + at, count, splat(rest));
  }
  HWY_INLINE void store(Floats value, float* run) const {
    lanes::store_first(value, kTag, run + at, count);
  }
  HWY_INLINE Floats zero_rest(Floats value) const {
    return hn::IfThenElseZero(hn::FirstN(kTag, static_cast<std::size_t>(count)), value);
  }
  HWY_INLINE static void prefetch(const float* /*run*/, std::int64_t /*distance*/) {}
};

/// Calls `body` with each Whole of [0, count), and then any Tail.
template <class Body>
HWY_INLINE void each(std::int64_t count, const Body& body) {
  std::int64_t at = 0;
  for (; at + kLanes <= count; at += kLanes) body(Whole{at});
  if (at < count) body(Tail{at, count - at});
}

/// Combines, lane by lane, the vectors that `term` gives for the pieces of [begin, end). Four
/// chains hide the latency of `combine`.
template <class Term, class Combine>
HWY_INLINE Floats fold(std::int64_t begin, std::int64_t end, float identity, const Term& term,
                       const Combine& combine) {
  Floats a = splat(identity);
  Floats b = a;
  Floats c = a;
  Floats d = a;
  std::int64_t at = begin;
  for (; at + 4 * kLanes <= end; at += 4 * kLanes) {
    a = combine(a, term(Whole{at}));
    b = combine(b, term(Whole{at + kLanes}));
    c = combine(c, term(Whole{at + 2 * kLanes}));
    d = combine(d, term(Whole{at + 3 * kLanes}));
  }
  for (; at < end; at += kLanes) a = combine(a, term(Tail{at, std::min(kLanes, end - at)}));
  return combine(combine(a, b), combine(c, d));
}

/// The sum of the terms for [0, count). No f32 chain adds more than 35 of them, and the rest is
/// done in f64, so the error does not grow with the count.
template <class Term>
HWY_INLINE double sum(std::int64_t count, const Term& term) {
  constexpr std::int64_t kBlock = 128 * kLanes;
  double total = 0;
  for (std::int64_t begin = 0; begin < count; begin += kBlock) {
    const Floats block = fold(begin, std::min(begin + kBlock, count), 0, term,
                              [](Floats x, Floats y) HWY_ATTR { return hn::Add(x, y); });
    total += hn::GetLane(hn::SumOfLanes(kTag, block));
  }
  return total;
}

}  // namespace taper::kernels::HWY_NAMESPACE::sweep
HWY_AFTER_NAMESPACE();

#endif
