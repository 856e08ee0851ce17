// Affine for a dense layer, or an undilated convolution, whose weights all fit in registers. Such a
// layer does less arithmetic than the general kernels do counting, so each number of inputs has a
// kernel with no loop but that over frames. Include after hwy/highway.h.

#if defined(TAPER_KERNELS_STREAM_SMALL_DENSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPER_KERNELS_STREAM_SMALL_DENSE_INL
#undef TAPER_KERNELS_STREAM_SMALL_DENSE_INL
#else
#define TAPER_KERNELS_STREAM_SMALL_DENSE_INL
#endif

#include <array>
#include <utility>

#include "kernels/stream/across_channels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE::streaming {

/// The registers that can hold weights while others hold sums and operands.
constexpr int kWeightRegisters = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 16 : 12;

template <int kSpan, int kInputs>
void small_dense(const Step& base, float* const* slots, int frames) noexcept {
  using D = RowTag<float, kSpan>;
  const D d;
  constexpr int kVectors = kRowVectors<float, kSpan>;
  // A long chain of sums would keep later frames from starting.
  constexpr int kChains = kInputs >= 8 && kVectors == 1 ? 2 : 1;
  const auto& step = static_cast<const Affine<float>&>(base);
  const Panel<float>& panel = step.panels.front();
  const Run& run = panel.runs.front();
  hn::Vec<D> columns[1 + kInputs][kVectors];
  TAPER_UNROLL(32)
  for (int k = 0; k <= kInputs; ++k) {
    TAPER_UNROLL(32)
    for (int v = 0; v < kVectors; ++v) {
      columns[k][v] = hn::Load(d, panel.weights + (k * kVectors + v) * kLanes<D>);
    }
  }
  const std::ptrdiff_t rows = panel.rows;
  const std::ptrdiff_t frame_stride = run.frame_stride;
  const float* x = run.at(slots, 0);
  float* y = slots[step.output.slot];
  int left = frames;
  do {
    TAPER_UNROLL(32)
    for (int v = 0; v < kVectors; ++v) {
      hn::Vec<D> sums[kChains] = {hn::MulAdd(hn::Set(d, x[0]), columns[1][v], columns[0][v])};
      TAPER_UNROLL(32)
      for (int k = 1; k < kInputs; ++k) {
        const auto value = hn::Set(d, x[k]);
        auto& sum = sums[k % kChains];
        sum = k < kChains ? hn::Mul(value, columns[1 + k][v])
                          : hn::MulAdd(value, columns[1 + k][v], sum);
      }
      if constexpr (kChains == 2) sums[0] = hn::Add(sums[0], sums[1]);
      store_part(sums[0], d, y + v * kLanes<D>,
                 v + 1 == kVectors ? rows - v * kLanes<D> : kLanes<D>);
    }
    x += frame_stride;
    y += rows;
  } while (--left > 0);
  if (step.activation != Activation::none) activate_output(step, slots, frames);
}

/// One output, from inputs that fill kVectors vectors but for the last one's end.
template <int kVectors>
void small_dot(const Step& base, float* const* slots, int frames) noexcept {
  using D = ChannelTag<float>;
  const D d;
  constexpr std::ptrdiff_t kLast = (kVectors - 1) * kLanes<D>;
  const auto& step = static_cast<const Affine<float>&>(base);
  const Panel<float>& panel = step.panels.front();
  const Run& run = panel.runs.front();
  const std::ptrdiff_t in_last = run.count - kLast;
  const auto is_input = hn::FirstN(d, static_cast<std::size_t>(in_last));
  const auto bias = hn::Set(d, panel.weights[0]);
  hn::Vec<D> weights[kVectors];
  TAPER_UNROLL(32)
  for (int v = 0; v + 1 < kVectors; ++v)
    weights[v] = hn::LoadU(d, panel.weights + 1 + v * kLanes<D>);
  weights[kVectors - 1] = load_part(d, panel.weights + 1 + kLast, in_last);

  const std::ptrdiff_t frame_stride = run.frame_stride;
  const float* x = run.at(slots, 0);
  const auto next_products = [&]() HWY_ATTR {
    auto sum =
        hn::IfThenElseZero(is_input, hn::Mul(weights[kVectors - 1], hn::LoadU(d, x + kLast)));
    TAPER_UNROLL(32)
    for (int v = 0; v + 1 < kVectors; ++v) {
      sum = hn::MulAdd(weights[v], hn::LoadU(d, x + v * kLanes<D>), sum);
    }
    keep_apart(x += frame_stride);
    return sum;
  };
  float* y = slots[step.output.slot];
  for (auto tiles = frames / kLanes<D>; tiles > 0; --tiles, y += kLanes<D>) {
    hn::Vec<D> tile[kLanes<D>];
    TAPER_UNROLL(32)
    for (auto& products : tile) products = next_products();
    hn::StoreU(hn::Add(sum_each(d, tile), bias), d, y);
  }
  for (auto left = frames & (kLanes<D> - 1); left > 0; --left) {
    *y++ = hn::GetLane(hn::Add(hn::SumOfLanes(d, next_products()), bias));
  }
  if (step.activation != Activation::none) activate_output(step, slots, frames);
}

template <int kSpan, int kSize>
constexpr Kernel<float> small_kernel() {
  if constexpr (kSpan == 0) {
    return small_dot<kSize>;
  } else {
    return small_dense<kSpan, kSize>;
  }
}

/// For a `size` of 1 to sizeof...(kIndex), and otherwise null.
template <int kSpan, int... kIndex>
Kernel<float> small_kernel_of_size(int size, std::integer_sequence<int, kIndex...> /*sizes*/) {
  constexpr std::array kBySize = {small_kernel<kSpan, kIndex + 1>()...};
  return size <= std::ssize(kBySize) ? kBySize[static_cast<std::size_t>(size - 1)] : nullptr;
}

/// Null unless the step has one panel, which reads a short stretch of neighbouring values.
inline Kernel<float> select_small_dense(const Affine<float>& step) {
  const Panel<float>& panel = step.panels.front();
  if (step.panels.size() > 1 || step.activation == Activation::leaky_relu ||
      !panel.diagonals.empty() || panel.runs.size() != 1 || panel.runs.front().step != 1) {
    return nullptr;
  }
  const int inputs = panel.runs.front().count;
  if (span_of(panel) == 0) {
    const auto vectors = static_cast<int>((inputs - 1) / kLanes<ChannelTag<float>> + 1);
    return small_kernel_of_size<0>(vectors, std::make_integer_sequence<int, 6>());
  }
  if (span_of(panel) == 1) {
    return small_kernel_of_size<1>(inputs, std::make_integer_sequence<int, kWeightRegisters>());
  }
  return small_kernel_of_size<2>(
      inputs, std::make_integer_sequence<int, kWeightRegisters / kRowVectors<float, 2>>());
}

}  // namespace taper::kernels::HWY_NAMESPACE::streaming
HWY_AFTER_NAMESPACE();

#endif
