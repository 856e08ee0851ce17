// The streaming steps that have no weights, Map and Softmax, and the table of all cpu kernels.

#include "kernels/simd.hpp"

#define HWY_TARGET_INCLUDE "kernels/stream/elementwise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>
#include <limits>

#include "kernels/stream/activations-inl.hpp"
#include "kernels/stream/selectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE::streaming {

template <MapOp kOp, class D>
HWY_INLINE hn::Vec<D> evaluate(D d, hn::Vec<D> x, [[maybe_unused]] hn::Vec<D> y) {
  if constexpr (kOp == MapOp::abs) x = hn::Abs(x);
  if constexpr (kOp == MapOp::relu) x = relu(d, x);
  if constexpr (kOp == MapOp::tanh) x = tanh(d, x);
  if constexpr (kOp == MapOp::sigmoid) x = sigmoid(d, x);
  if constexpr (kOp == MapOp::silu) x = hn::Mul(x, sigmoid(d, x));
  if constexpr (kOp == MapOp::gelu) x = math::gelu(d, x);
  if constexpr (kOp == MapOp::mul) x = hn::Mul(x, y);
  if constexpr (kOp == MapOp::div) x = hn::Div(x, y);
  if constexpr (kOp == MapOp::minimum) x = lanes::minimum(x, y);
  if constexpr (kOp == MapOp::maximum) x = lanes::maximum(x, y);
  if constexpr (kOp == MapOp::leaky_relu) x = leaky_relu(d, x, y);
  if constexpr (kOp == MapOp::elu) x = elu(d, x, y);
  return x;
}

template <class T, MapOp kOp>
void map_rows(const Step& base, T* const* slots, int frames) noexcept {
  const auto& step = static_cast<const Map&>(base);
  for (int row = 0; row < step.rows; ++row) {
    const T* left = step.operands[0].at(slots, row, 0);
    transform(left, step.operands[1].at(slots, row, 0), destination_of(step.output, slots, row),
              std::ptrdiff_t{frames} * step.values_per_frame,
              [](auto x, auto y) HWY_ATTR { return evaluate<kOp>(WideTag<T>(), x, y); });
  }
}

/// A unary op on the caller's input, which is one row.
template <class T, MapOp kOp>
void map_input(const Step& base, T* const* slots, int frames) noexcept {
  const auto& step = static_cast<const Map&>(base);
  using D = WideTag<T>;
  const auto function = [](auto x, auto y)
                            HWY_ATTR { return evaluate<kOp>(D(), finite_or_zero(D(), x), y); };
  const T* x = slots[kInputSlot];
  Destination<T> output = destination_of(step.output, slots);
  std::ptrdiff_t count = std::ptrdiff_t{frames} * step.values_per_frame;
  if constexpr (kOp == MapOp::input || kOp == MapOp::relu) {
    // These are less work than the loop around them.
    for (; count > 4 * kLanes<D>; count -= 4 * kLanes<D>) {
      TAPER_UNROLL
      for (int i = 0; i < 4; ++i, x += kLanes<D>, output.values += kLanes<D>) {
        const auto values = hn::LoadU(D(), x);
        hn::StoreU(function(values, values), D(), output.values);
      }
    }
  }
  transform(x, x, output, count, function);
}

template <class T, MapOp kOp, MapOp... kOthers>
Kernel<T> select_among(const Map& step) {
  if (step.op == kOp) {
    if constexpr (arity(kOp) < 2) {
      if (step.operands[0].slot == kInputSlot) return map_input<T, kOp>;
    }
    return map_rows<T, kOp>;
  }
  if constexpr (sizeof...(kOthers) > 0) return select_among<T, kOthers...>(step);
  return nullptr;
}

/// The ops of audio models; the rest go to the C library.
template <class T>
Kernel<T> select_map(const Map& step) {
  using enum MapOp;
  if constexpr (std::is_same_v<T, float>) {
    if (step.op == gelu) return select_among<T, gelu>(step);
  }
  return select_among<T, input, abs, relu, tanh, sigmoid, silu, mul, div, minimum, maximum,
                      leaky_relu, elu>(step);
}

/// Gives every lane the combination of all lanes in its group of kGroup.
template <int kGroup, class D, class Combine>
HWY_INLINE hn::Vec<D> spread(D d, hn::Vec<D> x, Combine combine) {
  if constexpr (kGroup == 1) {
    return x;
  } else {
    const hn::RebindToSigned<D> index;
    const auto partners = hn::Xor(hn::Iota(index, 0), hn::Set(index, kGroup / 2));
    const auto swapped = hn::TableLookupLanes(x, hn::IndicesFromVec(d, partners));
    return spread<kGroup / 2>(d, combine(x, swapped), combine);
  }
}

/// Each stage is a long chain, so the vectors go through them side by side.
template <int kChannels, class D, std::size_t kSize>
HWY_INLINE void softmax_of_groups(D d, hn::Vec<D> (&tile)[kSize], bool is_input) {
  const auto larger = [](auto a, auto b) HWY_ATTR { return hn::Max(a, b); };
  const auto sum = [](auto a, auto b) HWY_ATTR { return hn::Add(a, b); };
  if (is_input) {
    TAPER_UNROLL
    for (auto& x : tile) x = finite_or_zero(d, x);
  }
  TAPER_UNROLL
  for (auto& x : tile) x = hn::Sub(x, spread<kChannels>(d, x, larger));
  TAPER_UNROLL
  for (auto& x : tile) x = decay(d, x);
  TAPER_UNROLL
  for (auto& x : tile) x = hn::Div(x, spread<kChannels>(d, x, sum));
}

/// For a number of channels that divides a vector, which then holds whole frames.
template <class T, int kChannels>
void softmax_in_vector(const Step& base, T* const* slots, int frames) noexcept {
  const auto& step = static_cast<const Softmax&>(base);
  const bool is_input = step.input.slot == kInputSlot;
  const T* x = slots[step.input.slot];
  Destination<T> output = destination_of(step.output, slots);
  using D = WideTag<T>;
  constexpr int kVectors = 8;
  constexpr int kFrames = kVectors * kLanes<D> / kChannels;
  for (; frames >= kFrames; frames -= kFrames) {
    hn::Vec<D> tile[kVectors];
    TAPER_UNROLL
    for (int v = 0; v < kVectors; ++v, x += kLanes<D>) tile[v] = hn::LoadU(D(), x);
    softmax_of_groups<kChannels>(D(), tile, is_input);
    TAPER_UNROLL
    for (int v = 0; v < kVectors; ++v, output.values += kLanes<D>) {
      hn::StoreU(tile[v], D(), output.values);
    }
  }
  if (frames == 0) return;
  transform(x, x, output, std::ptrdiff_t{frames} * kChannels, [=](auto values, auto) HWY_ATTR {
    hn::Vec<D> tile[] = {values};
    softmax_of_groups<kChannels>(D(), tile, is_input);
    return tile[0];
  });
}

template <class T>
void softmax(const Step& base, T* const* slots, int frames) noexcept {
  const auto& step = static_cast<const Softmax&>(base);
  using D = ChannelTag<T>;
  const D d;
  const std::ptrdiff_t channels = step.channels;
  const auto nothing = hn::Set(d, -std::numeric_limits<T>::infinity());
  for (int t = 0; t < frames; ++t) {
    const T* x = step.input.at(slots, 0, t);
    const auto load = [&](std::ptrdiff_t c) HWY_ATTR {
      const std::ptrdiff_t count = std::min(channels - c, kLanes<D>);
      auto values = lanes::load_first(d, x + c, count, nothing);
      if (step.input.slot == kInputSlot) values = finite_or_zero(d, values);
      return hn::IfThenElse(hn::FirstN(d, static_cast<std::size_t>(count)), values, nothing);
    };
    auto largest = nothing;
    for (std::ptrdiff_t c = 0; c < channels; c += kLanes<D>) largest = hn::Max(largest, load(c));
    largest = hn::MaxOfLanes(d, largest);
    // The powers are computed twice, as the output may be the input or end inside a vector.
    auto sum = hn::Zero(d);
    for (std::ptrdiff_t c = 0; c < channels; c += kLanes<D>) {
      sum = hn::Add(sum, decay(d, hn::Sub(load(c), largest)));
    }
    sum = hn::SumOfLanes(d, sum);
    for (std::ptrdiff_t c = 0; c < channels; c += kLanes<D>) {
      store_exactly(hn::Div(decay(d, hn::Sub(load(c), largest)), sum), d,
                    step.output.at(slots, c, t), channels - c);
    }
  }
}

template <class T, int kChannels = kLanes<WideTag<T>>>
Kernel<T> select_softmax(const Softmax& step) {
  if constexpr (kChannels == 1) {
    return softmax<T>;
  } else {
    if (step.channels == kChannels) return softmax_in_vector<T, kChannels>;
    return select_softmax<T, kChannels / 2>(step);
  }
}

}  // namespace taper::kernels::HWY_NAMESPACE::streaming
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taper::kernels::stream {

template <class T>
KernelTable<T> cpu_kernels() {
  return {.channel_lanes = cpu_channel_lanes<T>(),
          .affine = cpu_affine<T>,
          .recurrent = cpu_recurrent<T>,
          .map = TAPER_FOR_ACTIVE_TARGET(streaming::select_map<T>),
          .softmax = TAPER_FOR_ACTIVE_TARGET(streaming::select_softmax<T>)};
}

template KernelTable<float> cpu_kernels();
template KernelTable<double> cpu_kernels();

}  // namespace taper::kernels::stream
#endif
