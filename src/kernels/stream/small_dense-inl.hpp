// Affine for a dense layer, or an undilated convolution, whose weights all fit in registers. Such a
// layer does less arithmetic than the general kernels do counting, so each number of inputs has a
// kernel with no loop but that over frames. Include after hwy/highway.h.

#if defined(TAPER_KERNELS_STREAM_SMALL_DENSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPER_KERNELS_STREAM_SMALL_DENSE_INL
#undef TAPER_KERNELS_STREAM_SMALL_DENSE_INL
#else
#define TAPER_KERNELS_STREAM_SMALL_DENSE_INL
#endif

#include <iterator>
#include <utility>

#include "kernels/stream/small_weights-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE::streaming {

/// The registers that can hold weights while others hold sums and operands.
constexpr int kWeightRegisters = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 16 : 12;

/// Runs a step from frame `first` to the call's last. With `on_input` it reads the caller's input
/// in place of the step's clean copy of it, for as long as its sums are finite.
using FromFrame = void (*)(const Affine<float>& step, float* const* slots, int frames, int first,
                           bool on_input) noexcept;

HWY_INLINE const float* source_of(const Run& run, float* const* slots, std::ptrdiff_t frame,
                                  bool on_input) {
  return on_input ? slots[kInputSlot] + frame * run.frame_stride : run.at(slots, frame);
}

/// Makes the clean copy after all, of the frames whose output has not been written.
static HWY_NOINLINE void resume_on_copy(const Affine<float>& step, float* const* slots, int frames,
                                        int first, FromFrame resume) noexcept {
  using D = ChannelTag<float>;
  const Run& run = step.panels.front().runs.front();
  const std::ptrdiff_t channels = run.frame_stride;
  const float* x = slots[kInputSlot] + first * channels;
  transform<float, D>(x, x, {slots[run.slot] + first * channels, true}, (frames - first) * channels,
                      [](auto values, auto) HWY_ATTR { return finite_or_zero(D(), values); });
  resume(step, slots, frames, first, false);
}

template <int kSpan, int kInputs>
HWY_NOINLINE void small_dense(const Affine<float>& step, float* const* slots, int frames, int first,
                              bool on_input) noexcept {
  const Panel<float>& panel = step.panels.front();
  const Run& run = panel.runs.front();
  const DenseWeights<kSpan, kInputs> weights(panel);
  const std::ptrdiff_t rows = panel.rows;
  const std::ptrdiff_t frame_stride = run.frame_stride;
  const float* x = source_of(run, slots, first, on_input);
  float* y = slots[step.output.slot] + first * rows;
  int t = first;
  do {
    if (!weights.apply(x, y, on_input)) {
      return resume_on_copy(step, slots, frames, t, small_dense<kSpan, kInputs>);
    }
    x += frame_stride;
    y += rows;
  } while (++t < frames);
  if (step.activation != Activation::none) activate_output(step, slots, frames);
}

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
constexpr int kHalfLanes = 4;

/// For outputs that fit in half a vector, which then holds two frames.
template <int kInputs, bool kOnInput>
HWY_NOINLINE void dense_in_pairs(const Affine<float>& step, float* const* slots,
                                 int frames) noexcept {
  using D = ChannelTag<float>;
  const D d;
  const hn::Half<D> half;
  const Panel<float>& panel = step.panels.front();
  const Run& run = panel.runs.front();
  hn::Vec<D> columns[1 + kInputs];
  TAPER_UNROLL(32)
  for (int k = 0; k <= kInputs; ++k) columns[k] = hn::LoadDup128(d, panel.weights + k * kLanes<D>);
  const std::ptrdiff_t rows = panel.rows;
  const std::ptrdiff_t frame_stride = run.frame_stride;
  const float* x = source_of(run, slots, 0, kOnInput);
  float* y = slots[step.output.slot];
  // From the last frames, a load would pass the end of the caller's input.
  constexpr int kBeyond = kOnInput ? -kInputs & (kHalfLanes - 1) : 0;
  const int paired = (frames - (kBeyond + kInputs - 1) / kInputs) & -2;
  for (int t = 0; t < paired; t += 2, x += 2 * frame_stride, y += 2 * rows) {
    auto sum = columns[0];
    TAPER_UNROLL(32)
    for (int k = 0; k < kInputs; k += kHalfLanes) {
      auto values = hn::Combine(d, hn::LoadU(half, x + frame_stride + k), hn::LoadU(half, x + k));
      if constexpr (kOnInput) values = finite_or_zero(d, values);
      const hn::Vec<D> spread[] = {hn::Broadcast<0>(values), hn::Broadcast<1>(values),
                                   hn::Broadcast<2>(values), hn::Broadcast<3>(values)};
      auto part =
          k == 0 ? hn::MulAdd(spread[0], columns[1], sum) : hn::Mul(spread[0], columns[1 + k]);
      TAPER_UNROLL(32)
      for (int i = 1; i < kHalfLanes; ++i) {
        if (k + i < kInputs) part = hn::MulAdd(spread[i], columns[1 + k + i], part);
      }
      sum = k == 0 ? part : hn::Add(sum, part);
    }
    if (HWY_LIKELY(rows == kHalfLanes)) {
      hn::StoreU(sum, d, y);
    } else {
      store_part(hn::LowerHalf(half, sum), half, y, rows);
      store_part(hn::UpperHalf(half, sum), half, y + rows, rows);
    }
  }
  if (paired < frames) return small_dense<1, kInputs>(step, slots, frames, paired, kOnInput);
  if (step.activation != Activation::none) activate_output(step, slots, frames);
}
#endif

template <int kVectors>
HWY_NOINLINE void small_dot(const Affine<float>& step, float* const* slots, int frames, int first,
                            bool on_input) noexcept {
  using D = ChannelTag<float>;
  const D d;
  const Run& run = step.panels.front().runs.front();
  const DotWeights<kVectors> weights(step.panels.front());
  const std::ptrdiff_t frame_stride = run.frame_stride;
  const float* x = source_of(run, slots, first, on_input);
  float* y = slots[step.output.slot];
  int t = first;
  for (; t + kLanes<D> <= frames; t += kLanes<D>) {
    hn::Vec<D> tile[kLanes<D>];
    TAPER_UNROLL(32)
    for (auto& products : tile) {
      products = weights.products(x);
      keep_apart(x += frame_stride);
    }
    const auto sums = hn::Add(sum_each(d, tile), weights.bias());
    if (HWY_UNLIKELY(on_input && !hn::AllTrue(d, hn::IsFinite(sums)))) {
      return resume_on_copy(step, slots, frames, t, small_dot<kVectors>);
    }
    hn::StoreU(sums, d, y + t);
  }
  for (; t < frames; ++t, x += frame_stride) {
    if (!weights.apply(x, y + t, on_input)) {
      return resume_on_copy(step, slots, frames, t, small_dot<kVectors>);
    }
  }
  if (step.activation != Activation::none) activate_output(step, slots, frames);
}

template <bool kOnInput, int kSpan, int kSize>
HWY_NOINLINE void small_block(const Affine<float>& step, float* const* slots, int frames) noexcept {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  if constexpr (kSpan == 1) {
    if (frames > kHalfLanes && step.panels.front().rows <= kHalfLanes) {
      return dense_in_pairs<kSize, kOnInput>(step, slots, frames);
    }
  }
#endif
  if constexpr (kSpan == 0) {
    small_dot<kSize>(step, slots, frames, 0, kOnInput);
  } else {
    small_dense<kSpan, kSize>(step, slots, frames, 0, kOnInput);
  }
}

template <bool kOnInput, int kSpan, int kSize>
void small_kernel(const Step& base, float* const* slots, int frames) noexcept {
  const auto& step = static_cast<const Affine<float>&>(base);
  if (frames == 1) {
    const Panel<float>& panel = step.panels.front();
    const float* x = source_of(panel.runs.front(), slots, 0, kOnInput);
    if (SmallWeights<kSpan, kSize>(panel).apply(x, slots[step.output.slot], kOnInput)) {
      if (step.activation != Activation::none) activate_output(step, slots, 1);
      return;
    }
  }
  small_block<kOnInput, kSpan, kSize>(step, slots, frames);
}

template <class Family, int kSpan, int... kIndex>
typename Family::Pointer small_kernel_of_size(int size,
                                              std::integer_sequence<int, kIndex...> /*sizes*/) {
  constexpr typename Family::Pointer kBySize[] = {Family::template kKernel<kSpan, kIndex + 1>...};
  return size <= std::ssize(kBySize) ? kBySize[size - 1] : nullptr;
}

constexpr int kMaxDotVectors = 6;

/// Null unless the step has one panel, which reads a short stretch of neighbouring values. On the
/// caller's input, that stretch must be the present frame.
template <class Family>
typename Family::Pointer select_small(const Affine<float>& step, bool on_input) {
  const Panel<float>& panel = step.panels.front();
  if (step.panels.size() > 1 || step.activation == Activation::leaky_relu ||
      !panel.diagonals.empty() || panel.runs.size() != 1 || panel.runs.front().step != 1) {
    return nullptr;
  }
  const Run& run = panel.runs.front();
  const int inputs = run.count;
  if (on_input && (run.offset != 0 || inputs != run.frame_stride)) return nullptr;
  if (span_of(panel) == 0) {
    constexpr int kWidth = kLanes<ChannelTag<float>>;
    if (on_input && inputs < kWidth) return nullptr;
    return small_kernel_of_size<Family, 0>((inputs - 1) / kWidth + 1,
                                           std::make_integer_sequence<int, kMaxDotVectors>());
  }
  if (span_of(panel) == 1) {
    return small_kernel_of_size<Family, 1>(inputs,
                                           std::make_integer_sequence<int, kWeightRegisters>());
  }
  return small_kernel_of_size<Family, 2>(
      inputs, std::make_integer_sequence<int, kWeightRegisters / kRowVectors<float, 2>>());
}

template <bool kOnInput>
struct SmallKernels {
  using Pointer = Kernel<float>;
  template <int kSpan, int kSize>
  static constexpr Pointer kKernel = small_kernel<kOnInput, kSpan, kSize>;
};

template <bool kOnInput>
Kernel<float> select_small_dense(const Affine<float>& step) {
  return select_small<SmallKernels<kOnInput>>(step, kOnInput);
}

}  // namespace taper::kernels::HWY_NAMESPACE::streaming
HWY_AFTER_NAMESPACE();

#endif
