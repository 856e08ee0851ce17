// LSTM and GRU, with units in the lanes. A step is bound by the chain from one h to the next, so
// the input's products are left inside it, where they fill the wait and need no buffer.

#include "kernels/simd.hpp"

#define HWY_TARGET_INCLUDE "kernels/stream/recurrent.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <utility>

#include "kernels/stream/activations-inl.hpp"
#include "kernels/stream/selectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE::streaming {

/// One frame's operands.
template <class T>
struct Frame {
  const T* x;
  const T* h;
  T* next_h;
  T* c;
  T* y;
};

/// (1 + tanh(x)) / 2.
template <class D>
HWY_INLINE hn::Vec<D> gate(D d, hn::Vec<D> x) {
  const auto t = tanh_ratio(d, x);
  return hn::Div(hn::MulAdd(t.factor, t.above, t.below), hn::Add(t.below, t.below));
}

/// scale * tanh(x), for a scale that is ready before x.
template <class D>
HWY_INLINE hn::Vec<D> scaled_tanh(D d, hn::Vec<D> scale, hn::Vec<D> x) {
  const auto t = tanh_ratio(d, x);
  return hn::Div(hn::Mul(hn::Mul(scale, t.factor), t.above), t.below);
}

/// Returns the next h and updates c.
template <class D, class T>
HWY_INLINE hn::Vec<D> lstm_update(D d, const hn::Vec<D>* sums, T* c) {
  const auto i = tanh_ratio(d, sums[0]);
  const auto g = tanh_ratio(d, sums[2]);
  const auto inflow =
      hn::Div(hn::Mul(hn::MulAdd(i.factor, i.above, i.below), hn::Mul(g.factor, g.above)),
              hn::Mul(hn::Add(i.below, i.below), g.below));
  const auto cell = hn::MulAdd(gate(d, sums[1]), hn::Load(d, c), inflow);
  hn::Store(cell, d, c);
  return scaled_tanh(d, gate(d, sums[3]), cell);
}

template <class D, class T>
HWY_INLINE hn::Vec<D> gru_update(D d, const hn::Vec<D>* sums, hn::Vec<D> input_side, const T* h) {
  const auto candidate = hn::MulAdd(gate(d, sums[0]), sums[2], input_side);
  const auto z = gate(d, sums[1]);
  return hn::Add(scaled_tanh(d, hn::Sub(hn::Set(d, T{1}), z), candidate),
                 hn::Mul(z, hn::Load(d, h)));
}

/// Adds `count` values times their columns to sums of [vector][gate], and moves `weights` on.
template <int kVectors, int kGates, class D, class T>
HWY_INLINE void add_columns(D d, const T* values, int count, const T*& weights,
                            std::ptrdiff_t per_vector, hn::Vec<D>* sums) {
  constexpr int kSums = kVectors * kGates;
  const auto add = [&](hn::Vec<D>* into) HWY_ATTR {
    const auto x = hn::Set(d, *values++);
    TAPER_UNROLL
    for (int i = 0; i < kSums; ++i) {
      const T* column = weights + i / kGates * per_vector + i % kGates * kLanes<D>;
      into[i] = hn::MulAdd(x, hn::Load(d, column), into[i]);
    }
    weights += kGates * kLanes<D>;
  };
  if constexpr (kSums < 8) {
    // Too few sums to hide an FMA's latency, so two sets take turns.
    if (count >= 4) {
      hn::Vec<D> others[kSums];
      TAPER_UNROLL
      for (auto& sum : others) sum = hn::Zero(d);
      for (; count >= 2; count -= 2) {
        add(sums);
        add(others);
      }
      TAPER_UNROLL
      for (int i = 0; i < kSums; ++i) sums[i] = hn::Add(sums[i], others[i]);
    }
  }
  for (; count > 0; --count) add(sums);
}

/// One frame of kVectors vectors of units, from vector `first` on.
template <Cell kCell, int kVectors, class T>
HWY_INLINE void advance(const Recurrent<T>& step, const Frame<T>& frame, std::ptrdiff_t first) {
  using D = ChannelTag<T>;
  const D d;
  constexpr int kGates = gate_count(kCell);
  const std::ptrdiff_t per_vector = step.weights_per_vector;
  const T* biases = step.weights + first * per_vector;
  const T* weights = biases + 4 * kLanes<D>;
  hn::Vec<D> sums[kVectors * kGates];
  TAPER_UNROLL
  for (int i = 0; i < kVectors * kGates; ++i) {
    sums[i] = hn::Load(d, biases + i / kGates * per_vector + i % kGates * kLanes<D>);
  }
  add_columns<kVectors, kGates>(d, frame.x, step.inputs, weights, per_vector, sums);
  [[maybe_unused]] hn::Vec<D> input_side[kVectors];
  if constexpr (kCell == Cell::gru) {
    TAPER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      input_side[v] = sums[v * kGates + 2];
      sums[v * kGates + 2] = hn::Load(d, biases + v * per_vector + 3 * kLanes<D>);
    }
  }
  add_columns<kVectors, kGates>(d, frame.h, step.units, weights, per_vector, sums);

  const std::ptrdiff_t units = step.units;
  TAPER_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const std::ptrdiff_t unit = (first + v) * kLanes<D>;
    hn::Vec<D> h;
    if constexpr (kCell == Cell::lstm) {
      h = lstm_update(d, sums + v * kGates, frame.c + unit);
    } else {
      h = gru_update(d, sums + v * kGates, input_side[v], frame.h + unit);
    }
    hn::Store(h, d, frame.next_h + unit);
    store_exactly(h, d, frame.y + unit, v == kVectors - 1 ? units - unit : kLanes<D>);
  }
}

/// Vectors in each group but the last: the fewest that give eight sums.
constexpr int group_vectors(Cell cell) { return cell == Cell::lstm ? 2 : 3; }

/// A layer whose last group, or only group, has kLast vectors.
template <class T, Cell kCell, int kLast, bool kAlone>
void recurrent(const Step& base, T* const* slots, int frames) noexcept {
  using D = ChannelTag<T>;
  const auto& step = static_cast<const Recurrent<T>&>(base);
  const std::ptrdiff_t padded = (kAlone ? kLast : step.vectors) * kLanes<D>;
  T* const state = slots[step.state_slot];
  T* h = state;
  // A later group still needs the h that an earlier one replaces.
  T* next_h = kAlone ? state : state + (kCell == Cell::lstm ? 2 : 1) * padded;
  const T* x = slots[step.input.slot];
  T* y = slots[step.output.slot];
  for (int t = 0; t < frames; ++t, x += step.inputs, y += step.units) {
    const Frame<T> frame{x, h, next_h, state + padded, y};
    std::ptrdiff_t first = 0;
    if constexpr (!kAlone) {
      constexpr int kGroup = group_vectors(kCell);
      for (; first < step.vectors - kLast; first += kGroup)
        advance<kCell, kGroup>(step, frame, first);
    }
    advance<kCell, kLast>(step, frame, first);
    std::swap(h, next_h);
  }
  if (h != state) {
    for (std::ptrdiff_t i = 0; i < padded; i += kLanes<D>) {
      hn::Store(hn::Load(D(), h + i), D(), state + i);
    }
  }
}

template <class T>
Kernel<T> select_recurrent(const Recurrent<T>& step) {
  const int vectors = step.vectors;
  if (step.cell == Cell::lstm) {
    constexpr Cell kCell = Cell::lstm;
    if (vectors == 1) return recurrent<T, kCell, 1, true>;
    if (vectors == 2) return recurrent<T, kCell, 2, true>;
    if (vectors == 3) return recurrent<T, kCell, 3, true>;
    return vectors % 2 == 0 ? recurrent<T, kCell, 2, false> : recurrent<T, kCell, 3, false>;
  }
  constexpr Cell kCell = Cell::gru;
  if (vectors == 1) return recurrent<T, kCell, 1, true>;
  if (vectors == 2) return recurrent<T, kCell, 2, true>;
  if (vectors == 3) return recurrent<T, kCell, 3, true>;
  if (vectors % 3 == 0) return recurrent<T, kCell, 3, false>;
  return vectors % 3 == 1 ? recurrent<T, kCell, 4, false> : recurrent<T, kCell, 2, false>;
}

}  // namespace taper::kernels::HWY_NAMESPACE::streaming
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taper::kernels::stream {

template <class T>
Kernel<T> cpu_recurrent(const Recurrent<T>& step) {
  return TAPER_FOR_ACTIVE_TARGET(streaming::select_recurrent<T>)(step);
}

template Kernel<float> cpu_recurrent(const Recurrent<float>&);
template Kernel<double> cpu_recurrent(const Recurrent<double>&);

}  // namespace taper::kernels::stream
#endif
