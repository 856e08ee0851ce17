// One frame of a model that is a single small dense layer. Include after hwy/highway.h.

#if defined(TAPER_KERNELS_STREAM_LONE_DENSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPER_KERNELS_STREAM_LONE_DENSE_INL
#undef TAPER_KERNELS_STREAM_LONE_DENSE_INL
#else
#define TAPER_KERNELS_STREAM_LONE_DENSE_INL
#endif

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/stream/small_dense-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE::streaming {

constexpr std::ptrdiff_t kMaxSmallInputs =
    std::max<std::ptrdiff_t>(kWeightRegisters, kLanes<ChannelTag<float>>* kMaxDotVectors);

static HWY_NOINLINE bool activate_lone_frame(const Affine<float>& step, float* output) noexcept {
  std::array<float*, kOutputSlot + 1> slots{};
  slots[kOutputSlot] = output;
  activate_output(step, slots.data(), 1);
  return true;
}

static HWY_NOINLINE bool rerun_on_clean_frame(const Affine<float>& step, const float* input,
                                              float* output, FrameKernel<float> rerun) noexcept {
  float clean[kMaxSmallInputs] = {};
  std::transform(input, input + step.panels.front().runs.front().count, clean,
                 [](float x) { return std::isfinite(x) ? x : 0; });
  return rerun(step, clean, output);
}

template <int kSpan, int kSize, bool kIsClean>
bool lone_dense(const Step& base, const float* input, float* output) noexcept {
  const auto& step = static_cast<const Affine<float>&>(base);
  if (!SmallWeights<kSpan, kSize>(step.panels.front()).apply(input, output, !kIsClean)) {
    return rerun_on_clean_frame(step, input, output, lone_dense<kSpan, kSize, true>);
  }
  return step.activation == Activation::none ? true : activate_lone_frame(step, output);
}

struct LoneDenseKernels {
  using Pointer = FrameKernel<float>;
  template <int kSpan, int kSize>
  static constexpr Pointer kKernel = lone_dense<kSpan, kSize, false>;
};

inline FrameKernel<float> select_lone_dense(const Affine<float>& step) {
  return select_small<LoneDenseKernels>(step, true);
}

}  // namespace taper::kernels::HWY_NAMESPACE::streaming
HWY_AFTER_NAMESPACE();

#endif
