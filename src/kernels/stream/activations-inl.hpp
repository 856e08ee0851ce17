// The streaming kernels' activations, for float and double. Include after hwy/highway.h.

#if defined(TAPER_KERNELS_STREAM_ACTIVATIONS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPER_KERNELS_STREAM_ACTIVATIONS_INL
#undef TAPER_KERNELS_STREAM_ACTIVATIONS_INL
#else
#define TAPER_KERNELS_STREAM_ACTIVATIONS_INL
#endif

#include <hwy/contrib/math/math-inl.h>

#include <array>
#include <type_traits>

#include "kernels/math-inl.hpp"
#include "kernels/stream/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE::streaming {

template <class D>
constexpr bool kIsFloat = std::is_same_v<hn::TFromD<D>, float>;

/// tanh as factor * above / below, so that a gate can join its own arithmetic to the division.
template <class D>
struct TanhRatio {
  hn::Vec<D> factor;
  hn::Vec<D> above;
  hn::Vec<D> below;
};

/// 1 + c[0] s + ... + c[3] s^4, in pairs: a recurrent step waits for the longest chain.
template <class D>
HWY_INLINE hn::Vec<D> quartic(D d, hn::Vec<D> s, const std::array<float, 4>& c) {
  const auto square = hn::Mul(s, s);
  const auto high = hn::MulAdd(s, hn::Set(d, c[2]), hn::Set(d, c[1]));
  return hn::MulAdd(hn::MulAdd(square, hn::Set(d, c[3]), high), square,
                    hn::MulAdd(s, hn::Set(d, c[0]), hn::Set(d, 1.0F)));
}

/// Limits x to [-end, end]. NaN gives one of the two.
template <class D>
HWY_INLINE hn::Vec<D> bound(D d, hn::Vec<D> x, hn::TFromD<D> end) {
#if HWY_TARGET == HWY_AVX3
  constexpr int kSmallerMagnitude = 2;  // With the sign of x.
  if constexpr (std::is_same_v<hn::Vec<D>, hn::Vec512<float>>) {
    return {_mm512_range_ps(x.raw, hn::Set(d, end).raw, kSmallerMagnitude)};
  } else if constexpr (std::is_same_v<hn::Vec<D>, hn::Vec256<float>>) {
    return {_mm256_range_ps(x.raw, hn::Set(d, end).raw, kSmallerMagnitude)};
  } else if constexpr (kIsFloat<D>) {
    return {_mm_range_ps(x.raw, hn::Set(d, end).raw, kSmallerMagnitude)};
  }
#endif
  // With NaN as their first operand, every target's Min and Max give the second.
  return hn::Max(hn::Min(x, hn::Set(d, end)), hn::Set(d, -end));
}

/// NaN counts as large, so an overflow cannot reach a recurrent state. For float this is a minimax
/// fit on [0, 8], with two thirds of math::tanh's operations; its error is all rounding, 3.5e-7.
template <class D>
HWY_INLINE TanhRatio<D> tanh_ratio(D d, hn::Vec<D> x) {
  // The fit is exactly 1 at its end and never more before it, with or without FMA.
  constexpr hn::TFromD<D> kEnd = kIsFloat<D> ? 8.060288F : 20;
  const auto bounded = bound(d, x, kEnd);
  if constexpr (kIsFloat<D>) {
    // Where bounding takes two steps, the square has one of its own and does not wait for them.
    const auto s = HWY_TARGET == HWY_AVX3 ? hn::Mul(bounded, bounded)
                                          : hn::Min(hn::Mul(x, x), hn::Set(d, kEnd * kEnd));
    return {bounded, quartic(d, s, {0.134467945F, 0.0035743124F, 2.19391086e-05F, 1.52924379e-08F}),
            quartic(d, s, {0.467801239F, 0.0261748003F, 0.000341571708F, 8.54768527e-07F})};
  } else {
    return {hn::CallTanh(d, bounded), hn::Set(d, 1.0), hn::Set(d, 1.0)};
  }
}

template <class D>
HWY_INLINE hn::Vec<D> tanh(D d, hn::Vec<D> x) {
  const auto ratio = tanh_ratio(d, x);
  return hn::Div(hn::Mul(ratio.factor, ratio.above), ratio.below);
}

constexpr int kLargestPower = 32;

/// For x <= kLargestPower.
template <class D>
HWY_INLINE hn::Vec<D> exp_bounded(D d, hn::Vec<D> x) {
  if constexpr (kIsFloat<D>) {
    return math::exp_bounded(d, x);
  } else {
    return hn::CallExp(d, hn::Max(x, hn::Set(d, -750.0)));
  }
}

template <class D>
HWY_INLINE hn::Vec<D> sigmoid(D d, hn::Vec<D> x) {
  if constexpr (kIsFloat<D>) {
    return math::sigmoid(d, x);
  } else {
    const auto one = hn::Set(d, 1.0);
    const auto small = exp_bounded(d, hn::Neg(hn::Abs(x)));
    return hn::Div(hn::IfThenElse(hn::Lt(x, hn::Zero(d)), small, one), hn::Add(one, small));
  }
}

template <class D>
HWY_INLINE hn::Vec<D> relu(D d, hn::Vec<D> x) {
  return lanes::at_least(x, hn::Zero(d));
}

template <class D>
HWY_INLINE hn::Vec<D> leaky_relu(D d, hn::Vec<D> x, hn::Vec<D> slope) {
  return hn::IfThenElse(hn::Gt(x, hn::Zero(d)), x, hn::Mul(x, slope));
}

template <class D>
HWY_INLINE hn::Vec<D> elu(D d, hn::Vec<D> x, hn::Vec<D> alpha) {
  auto below = hn::Max(hn::Min(x, hn::Zero(d)), hn::Set(d, hn::TFromD<D>{-50}));
  if constexpr (kIsFloat<D>) {
    below = math::expm1(d, below);
  } else {
    below = hn::CallExpm1(d, below);
  }
  return hn::IfThenElse(hn::Le(x, hn::Zero(d)), hn::Mul(alpha, below), x);
}

/// Applies an Affine's activation to a tile in registers, if it is made of straight lines.
/// `slope(i)` belongs to tile[i].
template <class D, std::size_t kSize, class Slope>
HWY_INLINE void rectify(D d, Activation activation, hn::Vec<D> (&tile)[kSize], Slope slope) {
  if (activation == Activation::leaky_relu) {
    TAPER_UNROLL(32)
    for (std::size_t i = 0; i < kSize; ++i) tile[i] = leaky_relu(d, tile[i], slope(i));
  } else if (activation == Activation::relu) {
    TAPER_UNROLL(32)
    for (auto& value : tile) value = relu(d, value);
  }
}

/// The same for any activation.
template <class D, std::size_t kSize, class Slope>
HWY_INLINE void activate(D d, Activation activation, hn::Vec<D> (&tile)[kSize], Slope slope) {
  if (activation == Activation::none) return;
  if (activation == Activation::tanh) {
    TAPER_UNROLL(32)
    for (auto& value : tile) value = tanh(d, value);
  } else if (activation == Activation::sigmoid) {
    TAPER_UNROLL(32)
    for (auto& value : tile) value = sigmoid(d, value);
  } else {
    rectify(d, activation, tile, slope);
  }
}

}  // namespace taper::kernels::HWY_NAMESPACE::streaming
HWY_AFTER_NAMESPACE();

#endif
