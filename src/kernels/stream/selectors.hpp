#pragma once

#include "kernels/stream/steps.hpp"

// The entries of cpu_kernels(), each defined beside its kernels.
namespace taper::kernels::stream {

template <class T>
int cpu_channel_lanes();
template <class T>
Kernel<T> cpu_affine(const Affine<T>& step);
Kernel<float> cpu_affine_on_input(const Affine<float>& step);
FrameKernel<float> cpu_lone_affine(const Affine<float>& step);
template <class T>
Kernel<T> cpu_recurrent(const Recurrent<T>& step);

}  // namespace taper::kernels::stream
