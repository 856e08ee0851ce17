#include <cmath>
#include <functional>

#include "kernels/tensor/gate_pieces.hpp"
#include "kernels/tensor/map.hpp"
#include "kernels/tensor/prefetch.hpp"

#include "kernels/simd.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tensor/map_vector.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/math-inl.hpp"
#include "kernels/tensor/sweep-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE {
namespace {

using backend::MapOp;
using namespace sweep;

// Far enough ahead to cover main memory's latency, which the slower functions would wait out.
constexpr std::int64_t kPrefetchDistance = 512;

/// `result`, with the C library's value in the lanes whose angle is too large for ours.
template <MapOp kOp>
HWY_NOINLINE Floats with_large_angles(Floats x, Floats result) {
  HWY_ALIGN float angles[kLanes];
  HWY_ALIGN float values[kLanes];
  hn::Store(x, kTag, angles);
  hn::Store(result, kTag, values);
  for (int i = 0; i < kLanes; ++i) {
    if (std::abs(angles[i]) > math::kLargestAngle) {
      values[i] = kOp == MapOp::sin ? std::sin(angles[i]) : std::cos(angles[i]);
    }
  }
  return hn::Load(kTag, values);
}

template <MapOp kOp>
HWY_INLINE Floats apply(Floats x) {
  using enum MapOp;
  const Floats zero = splat(0);
  const Floats one = splat(1);
  if constexpr (kOp == neg) return hn::Xor(x, splat(-0.0F));
  if constexpr (kOp == abs) return hn::Abs(x);
  if constexpr (kOp == sign)
    return hn::IfThenElseZero(hn::Gt(hn::Abs(x), zero), hn::CopySign(one, x));
  if constexpr (kOp == relu) return lanes::at_least(x, zero);
  if constexpr (kOp == reciprocal) return hn::Div(one, x);
  if constexpr (kOp == sqrt) return hn::Sqrt(x);
  if constexpr (kOp == rsqrt) return hn::Div(one, hn::Sqrt(x));
  if constexpr (kOp == exp) return math::exp(kTag, x);
  if constexpr (kOp == expm1) return math::expm1(kTag, x);
  if constexpr (kOp == log) return math::log(kTag, x);
  if constexpr (kOp == log1p) return math::log1p(kTag, x);
  if constexpr (kOp == tanh) return math::tanh(kTag, x);
  if constexpr (kOp == sigmoid) return math::sigmoid(kTag, x);
  if constexpr (kOp == erf) return math::erf(kTag, x);
  if constexpr (kOp == silu) return math::silu(kTag, x);
  if constexpr (kOp == gelu) return math::gelu(kTag, x);
  if constexpr (kOp == gelu_slope) return math::gelu_slope(kTag, x);
  // Targets that emulate these three lose the sign of a zero.
  if constexpr (kOp == floor) return hn::CopySign(hn::Floor(x), x);
  if constexpr (kOp == ceil) return hn::CopySign(hn::Ceil(x), x);
  if constexpr (kOp == round) return hn::CopySign(hn::Round(x), x);
  if constexpr (kOp == sin || kOp == cos) {
    const Floats result = kOp == sin ? math::sin(kTag, x) : math::cos(kTag, x);
    const auto is_large = hn::Gt(hn::Abs(x), splat(math::kLargestAngle));
    return hn::AllFalse(kTag, is_large) ? result : with_large_angles<kOp>(x, result);
  }
}

template <MapOp kOp>
HWY_INLINE Floats apply(Floats x, Floats y) {
  using enum MapOp;
  if constexpr (kOp == add) return hn::Add(x, y);
  if constexpr (kOp == sub) return hn::Sub(x, y);
  if constexpr (kOp == mul) return hn::Mul(x, y);
  if constexpr (kOp == div) return hn::Div(x, y);
  if constexpr (kOp == minimum) return lanes::minimum(x, y);
  if constexpr (kOp == maximum) return lanes::maximum(x, y);
  if constexpr (kOp == leaky_relu || kOp == elu) {
    const Floats below = kOp == elu ? math::expm1(kTag, x) : x;
    return hn::IfThenElse(hn::Gt(x, splat(0)), x, hn::Mul(below, y));
  }
}

template <MapOp kOp>
HWY_FLATTEN void arithmetic(const void* const* operands, void* result, std::int64_t count) {
  const auto* x = static_cast<const float*>(operands[0]);
  const auto* y = static_cast<const float*>(operands[arity(kOp) - 1]);
  auto* out = static_cast<float*>(result);
  const bool prefetches = streams_gain_by_prefetch();
  const auto body = [=](auto piece) HWY_ATTR {
    if (prefetches) {
      piece.prefetch(x, kPrefetchDistance);
      piece.prefetch(out, kPrefetchDistance);
      if constexpr (arity(kOp) == 2) piece.prefetch(y, kPrefetchDistance);
    }
    if constexpr (arity(kOp) == 1) {
      piece.store(apply<kOp>(piece.load(x)), out);
    } else {
      piece.store(apply<kOp>(piece.load(x), piece.load(y)), out);
    }
  };
  each(count, body);
}

#if HWY_TARGET == HWY_AVX3
/// gelu or silu. Looking up coefficients takes fewer instructions than an exponential and a
/// division, which are left for the lanes beyond the table.
template <MapOp kOp>
HWY_FLATTEN void gated(const void* const* operands, void* result, std::int64_t count) {
  const auto* input = static_cast<const float*>(operands[0]);
  auto* out = static_cast<float*>(result);
  Floats table[GatePieces::kDegree + 1][2];
  const GatePieces& pieces = kOp == MapOp::gelu ? gelu_pieces() : silu_pieces();
  for (std::size_t power = 0; power <= GatePieces::kDegree; ++power) {
    table[power][0] = hn::Load(kTag, pieces.coefficients[power].data());
    table[power][1] = hn::Load(kTag, pieces.coefficients[power].data() + kLanes);
  }
  const Floats width = splat(pieces.width);
  const Floats inverse_width = splat(1 / pieces.width);
  const Floats end = splat(pieces.end());
  each(count, [&](auto piece) HWY_ATTR {
    piece.prefetch(input, kPrefetchDistance);
    piece.prefetch(out, kPrefetchDistance);
    const Floats x = piece.load(input);
    const Floats a = hn::Abs(x);
    const Floats rounder = splat(0x1p23F);  // Leaves the piece's number in the lowest bits.
    const Floats index = hn::MulAdd(a, inverse_width, rounder);
    const Floats t = hn::NegMulAdd(hn::Sub(index, rounder), width, a);
    const auto coefficient = [&](std::size_t power) HWY_ATTR {
      return Floats{_mm512_permutex2var_ps(table[power][0].raw, _mm512_castps_si512(index.raw),
                                           table[power][1].raw)};
    };
    Floats tail = coefficient(GatePieces::kDegree);
    for (std::size_t power = GatePieces::kDegree; power-- > 0;) {
      tail = hn::MulAdd(tail, t, coefficient(power));
    }
    Floats y = hn::NegMulAdd(a, tail, lanes::at_least(x, splat(-0.0F)));
    const auto is_beyond = hn::Gt(a, end);
    if (HWY_UNLIKELY(!hn::AllFalse(kTag, is_beyond))) {
      y = hn::IfThenElse(is_beyond, apply<kOp>(x), y);
    }
    piece.store(y, out);
  });
}
#endif

constexpr hn::Rebind<std::int32_t, Tag> kWords;
constexpr hn::Rebind<std::uint8_t, Tag> kBytes;

template <MapOp kOp>
HWY_INLINE auto holds(Floats x, Floats y) {
  if constexpr (kOp == MapOp::eq || kOp == MapOp::ne) return hn::Eq(x, y);
  if constexpr (kOp == MapOp::lt) return hn::Lt(x, y);
  if constexpr (kOp == MapOp::le) return hn::Le(x, y);
}

template <MapOp kOp, class Comparison>
void compare(const void* const* operands, void* result, std::int64_t count) {
  const auto* x = static_cast<const float*>(operands[0]);
  const auto* y = static_cast<const float*>(operands[1]);
  auto* out = static_cast<std::uint8_t*>(result);
  // Some targets' Ne is false for NaN, so ne is eq with its answers exchanged.
  const auto yes = hn::Set(kWords, kOp == MapOp::ne ? 0 : 1);
  const auto no = hn::Set(kWords, kOp == MapOp::ne ? 1 : 0);
  std::int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const auto mask = holds<kOp>(hn::LoadU(kTag, x + i), hn::LoadU(kTag, y + i));
    const auto truth = hn::IfThenElse(hn::RebindMask(kWords, mask), yes, no);
    hn::StoreU(hn::DemoteTo(kBytes, truth), kBytes, out + i);
  }
  for (; i < count; ++i) out[i] = Comparison()(x[i], y[i]) ? 1 : 0;
}

void choose(const void* const* operands, void* result, std::int64_t count) {
  const auto* conditions = static_cast<const std::uint8_t*>(operands[0]);
  const auto* x = static_cast<const float*>(operands[1]);
  const auto* y = static_cast<const float*>(operands[2]);
  auto* out = static_cast<float*>(result);
  Whole piece{0};
  for (; piece.at + kLanes <= count; piece.at += kLanes) {
    piece.prefetch(x, kPrefetchDistance);
    piece.prefetch(y, kPrefetchDistance);
    piece.prefetch(out, kPrefetchDistance);
    const auto truth = hn::PromoteTo(kWords, hn::LoadU(kBytes, conditions + piece.at));
    const auto mask = hn::RebindMask(kTag, hn::Gt(truth, hn::Zero(kWords)));
    piece.store(hn::IfThenElse(mask, piece.load(x), piece.load(y)), out);
  }
  for (std::int64_t i = piece.at; i < count; ++i) out[i] = conditions[i] != 0 ? x[i] : y[i];
}

template <MapOp... kOps>
constexpr auto loops_with() {
  std::array<MapLoop, static_cast<std::size_t>(MapOp::where) + 1> loops{};
  const auto set = [&](MapOp op, MapLoop loop) { loops[static_cast<std::size_t>(op)] = loop; };
  (set(kOps, &arithmetic<kOps>), ...);
#if HWY_TARGET == HWY_AVX3
  set(MapOp::gelu, &gated<MapOp::gelu>);
  set(MapOp::silu, &gated<MapOp::silu>);
#endif
  set(MapOp::eq, &compare<MapOp::eq, std::equal_to<>>);
  set(MapOp::ne, &compare<MapOp::ne, std::not_equal_to<>>);
  set(MapOp::lt, &compare<MapOp::lt, std::less<>>);
  set(MapOp::le, &compare<MapOp::le, std::less_equal<>>);
  set(MapOp::where, &choose);
  return loops;
}

MapLoop find_loop(MapOp op) {
  using enum MapOp;
  static constexpr auto kLoops =
      loops_with<neg, abs, sign, relu, reciprocal, sqrt, rsqrt, exp, expm1, log, log1p, sin, cos,
                 tanh, sigmoid, erf, floor, ceil, round, silu, gelu, gelu_slope, add, sub, mul, div,
                 minimum, maximum, leaky_relu, elu>();
  return kLoops[static_cast<std::size_t>(op)];
}

}  // namespace
}  // namespace taper::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taper::kernels {

MapLoop vector_map_loop(backend::MapOp op) { return TAPER_FOR_ACTIVE_TARGET(find_loop)(op); }

}  // namespace taper::kernels
#endif
