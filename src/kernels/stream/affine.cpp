#include "kernels/simd.hpp"

#define HWY_TARGET_INCLUDE "kernels/stream/affine.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/stream/across_frames-inl.hpp"
#include "kernels/stream/lone_dense-inl.hpp"
#include "kernels/stream/selectors.hpp"
#include "kernels/stream/small_dense-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE::streaming {

template <class T>
int channel_lanes() {
  return kLanes<ChannelTag<T>>;
}

template <class T>
Kernel<T> select_affine(const Affine<T>& step) {
  if (step.planar) return across_frames<T>;
  if constexpr (std::is_same_v<T, float>) {
    if (const Kernel<T> kernel = select_small_dense<false>(step)) return kernel;
  }
  return across_channels<T, false>;
}

}  // namespace taper::kernels::HWY_NAMESPACE::streaming
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taper::kernels::stream {

template <class T>
int cpu_channel_lanes() {
  return TAPER_FOR_ACTIVE_TARGET(streaming::channel_lanes<T>)();
}

template <class T>
Kernel<T> cpu_affine(const Affine<T>& step) {
  return TAPER_FOR_ACTIVE_TARGET(streaming::select_affine<T>)(step);
}

Kernel<float> cpu_affine_on_input(const Affine<float>& step) {
  return TAPER_FOR_ACTIVE_TARGET(streaming::select_small_dense<true>)(step);
}

FrameKernel<float> cpu_lone_affine(const Affine<float>& step) {
  return TAPER_FOR_ACTIVE_TARGET(streaming::select_lone_dense)(step);
}

template int cpu_channel_lanes<float>();
template int cpu_channel_lanes<double>();
template Kernel<float> cpu_affine(const Affine<float>&);
template Kernel<double> cpu_affine(const Affine<double>&);

}  // namespace taper::kernels::stream
#endif
