#include "kernels/simd.hpp"

#define HWY_TARGET_INCLUDE "kernels/polyphase.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/polyphase.hpp"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE::resampling {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
HWY_INLINE T dot(const T* row, const T* samples, std::ptrdiff_t length) {
  const hn::CappedTag<T, kPolyphaseRowUnit> d;
  const auto lanes = static_cast<std::ptrdiff_t>(hn::Lanes(d));
  auto even = hn::Zero(d);
  auto odd = hn::Zero(d);
  std::ptrdiff_t i = 0;
  for (; i + lanes < length; i += 2 * lanes) {
    even = hn::MulAdd(hn::Load(d, row + i), hn::LoadU(d, samples + i), even);
    odd = hn::MulAdd(hn::Load(d, row + i + lanes), hn::LoadU(d, samples + i + lanes), odd);
  }
  if (i < length) even = hn::MulAdd(hn::Load(d, row + i), hn::LoadU(d, samples + i), even);
  return hn::GetLane(hn::SumOfLanes(d, hn::Add(even, odd)));
}

template <class T>
void polyphase(const Polyphase<T>& filter, const T* input, std::int64_t time, T* output,
               std::size_t stride, std::size_t count) noexcept {
  const auto [taps, length, phases, period, step] = filter;
  const std::int64_t whole_step = step / period;
  const std::int64_t phase_step = step % period;
  const double rows_per_tick = static_cast<double>(phases) / static_cast<double>(period);
  std::int64_t first = time / period;
  std::int64_t phase = time % period;
  for (std::size_t i = 0; i < count; ++i) {
    if (phases == period) {
      output[i * stride] = dot(taps + phase * length, input + first, length);
    } else {
      const double position = static_cast<double>(phase) * rows_per_tick;
      const auto row = static_cast<std::ptrdiff_t>(position);
      const T before = dot(taps + row * length, input + first, length);
      const T after = dot(taps + (row + 1) * length, input + first, length);
      const auto fraction = static_cast<T>(position - static_cast<double>(row));
      output[i * stride] = before + fraction * (after - before);
    }
    phase += phase_step;
    const std::int64_t carry = phase >= period ? 1 : 0;
    phase -= carry * period;
    first += whole_step + carry;
  }
}

}  // namespace taper::kernels::HWY_NAMESPACE::resampling
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taper::kernels {

template <class T>
PolyphaseKernel<T> polyphase_kernel() {
  return TAPER_FOR_ACTIVE_TARGET(resampling::polyphase<T>);
}

template PolyphaseKernel<float> polyphase_kernel();
template PolyphaseKernel<double> polyphase_kernel();

}  // namespace taper::kernels
#endif
