#include "bench/ceiling_loops.hpp"

#include "kernels/simd.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/ceiling_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace taper::bench::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

// Enough chains to hide the latency of every pipe, and few enough to stay in registers.
constexpr int kChains = HWY_ARCH_X86 ? 12 : 24;

float multiply_add(std::int64_t steps, float factor) {
  const Floats d;
  const Vector multiplier = hn::Set(d, factor);
  Vector chains[kChains];
  // Each starts elsewhere, or the compiler would merge them.
  for (int i = 0; i < kChains; ++i) chains[i] = hn::Set(d, factor * static_cast<float>(i));
  for (std::int64_t step = 0; step < steps; ++step) {
#pragma GCC unroll 24
    for (Vector& chain : chains) chain = hn::MulAdd(chain, multiplier, multiplier);
  }
  Vector total = hn::Zero(d);
  for (const Vector& chain : chains) total = hn::Add(total, chain);
  return hn::GetLane(hn::SumOfLanes(d, total));
}

float sum(const float* values, std::size_t count) {
  // Four far-apart streams keep more loads in flight than the prefetcher does for one.
  constexpr std::size_t kStreams = 4;
  const Floats d;
  const std::size_t length = count / kStreams;
  Vector sums[kStreams] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
  for (std::size_t i = 0; i < length; i += hn::Lanes(d)) {
#pragma GCC unroll 4
    for (std::size_t stream = 0; stream < kStreams; ++stream) {
      sums[stream] = hn::Add(sums[stream], hn::LoadU(d, values + stream * length + i));
    }
  }
  const Vector total = hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
  return hn::GetLane(hn::SumOfLanes(d, total));
}

CeilingLoops loops() {
  return {.multiply_add = multiply_add,
          .flops_per_step = 2.0 * kChains * static_cast<double>(hn::Lanes(Floats())),
          .sum = sum};
}

}  // namespace taper::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taper::bench {

CeilingLoops ceiling_loops() { return TAPER_FOR_ACTIVE_TARGET(loops)(); }

}  // namespace taper::bench
#endif
