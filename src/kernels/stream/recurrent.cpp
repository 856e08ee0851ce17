// LSTM and GRU, with units in the lanes. A step is bound by the chain from one h to the next, so
// the input's products are left inside it, where they fill the wait and need no buffer.

#include "kernels/simd.hpp"

#define HWY_TARGET_INCLUDE "kernels/stream/recurrent.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>
#include <type_traits>
#include <utility>

#include "kernels/stream/activations-inl.hpp"
#include "kernels/stream/selectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE::streaming {

/// A frame's operands.
template <class T>
struct Frame {
  const T* x;
  const T* h;
  T* next_h;
  T* c;
  T* y;
};

/// (1 + tanh(x)) / 2, as a fraction.
template <class D>
struct Gate {
  hn::Vec<D> above;
  hn::Vec<D> below;
};

template <class D>
HWY_INLINE Gate<D> gate(D d, hn::Vec<D> x) {
  const auto t = tanh_ratio(d, x);
  return {hn::MulAdd(t.factor, t.above, t.below), hn::Add(t.below, t.below)};
}

template <class D>
HWY_INLINE hn::Vec<D> gate_value(D d, hn::Vec<D> x) {
  const auto fraction = gate(d, x);
  return hn::Div(fraction.above, fraction.below);
}

/// scale * tanh(x) with one division, for a scale that is ready no later than x.
template <class D>
HWY_INLINE hn::Vec<D> gated_tanh(D d, const Gate<D>& scale, hn::Vec<D> x) {
  const auto t = tanh_ratio(d, x);
  return hn::Div(hn::Mul(hn::Mul(scale.above, t.factor), t.above), hn::Mul(scale.below, t.below));
}

/// A column's sums lie in vectors of Sum, each of which holds one or two vectors of units. Returns
/// the `index`th of those; if D is twice as wide, with the same gate of the next units above it.
template <int kGates, class Sum, class D>
HWY_INLINE hn::Vec<D> gate_sum([[maybe_unused]] D d, const hn::Vec<Sum>* sums, int index) {
  using Unit = ChannelTag<hn::TFromD<D>>;
  if constexpr (kLanes<Sum> == kLanes<Unit>) {
    return sums[index];
#if HWY_TARGET != HWY_SCALAR
  } else if constexpr (kLanes<D> == kLanes<Unit>) {
    return index % 2 == 0 ? hn::LowerHalf(d, sums[index / 2]) : hn::UpperHalf(d, sums[index / 2]);
  } else {
    const int next = index + kGates;
    const auto low = sums[index / 2];
    const auto high = sums[next / 2];
    if (index % 2 == 0) {
      return next % 2 == 0 ? hn::ConcatLowerLower(d, high, low)
                           : hn::ConcatUpperLower(d, high, low);
    }
    return next % 2 == 0 ? hn::ConcatLowerUpper(d, high, low) : hn::ConcatUpperUpper(d, high, low);
#endif
  }
}

/// Adds `count` values times their columns to the sums, and moves `column` on.
template <class D, class T, std::size_t kSums>
HWY_INLINE void add_columns(D d, const T* values, int count, const T*& column,
                            std::ptrdiff_t column_size, hn::Vec<D> (&sums)[kSums]) {
  const auto add = [&](hn::Vec<D>* into) HWY_ATTR {
    const auto x = hn::Set(d, *values++);
    TAPER_UNROLL(32)
    for (std::size_t i = 0; i < kSums; ++i) {
      into[i] = hn::MulAdd(x, hn::Load(d, column + i * kLanes<D>), into[i]);
    }
    column += column_size;
  };
  if constexpr (kSums < 8) {
    // Too few sums to hide an FMA's latency, so two sets take turns.
    if (count >= 8) {
      hn::Vec<D> others[kSums];
      TAPER_UNROLL(32)
      for (auto& sum : others) sum = hn::Zero(d);
      for (; count >= 2; count -= 2) {
        add(sums);
        add(others);
      }
      TAPER_UNROLL(32)
      for (std::size_t i = 0; i < kSums; ++i) sums[i] = hn::Add(sums[i], others[i]);
    }
  }
  for (; count > 0; --count) add(sums);
}

/// Calls visit(tag, v) for the vector or pair of vectors from each v on.
template <int kVectors, class Sum, class Visit>
HWY_INLINE void for_each_vector(Visit visit) {
  using Unit = ChannelTag<hn::TFromD<Sum>>;
  constexpr int kStep = kLanes<Sum> / kLanes<Unit>;
  TAPER_UNROLL(32)
  for (int v = 0; v + kStep <= kVectors; v += kStep) visit(Sum(), v);
  if constexpr (kVectors % kStep != 0) visit(Unit(), kVectors - 1);
}

/// One frame of kVectors vectors of units. The frame's next_h, c and y start at `first_unit`.
template <Cell kCell, int kVectors, class T>
HWY_INLINE void advance(const Recurrent<T>& step, const Frame<T>& frame,
                        std::ptrdiff_t first_unit) {
  using Unit = ChannelTag<T>;
  // One vector of units is bound by latency, which is longer in the widest vectors.
  using Sum = std::conditional_t<kVectors == 1, Unit, WideTag<T>>;
  constexpr int kGates = gate_count(kCell);
  constexpr std::ptrdiff_t kSums = (kVectors * kGates * kLanes<Unit> - 1) / kLanes<Sum> + 1;
  const Sum wide;
  const std::ptrdiff_t column_size = step.column_size;
  const T* column = step.weights + first_unit * kGates;
  hn::Vec<Sum> sums[kSums];
  TAPER_UNROLL(32)
  for (int i = 0; i < kSums; ++i) sums[i] = hn::Load(wide, column + i * kLanes<Sum>);
  [[maybe_unused]] const T* recurrent_bias = column + column_size;
  column += 2 * column_size;
  add_columns(wide, frame.x, step.inputs, column, column_size, sums);

  [[maybe_unused]] hn::Vec<Sum> input_side[kSums];
  if constexpr (kCell == Cell::gru) {
    // The sums of n start afresh, since r scales only their recurrent side.
    constexpr int kPieces = kLanes<Sum> / kLanes<Unit>;
    const auto in_lower = hn::FirstN(wide, kLanes<Unit>);
    TAPER_UNROLL(32)
    for (int i = 0; i < kSums; ++i) {
      input_side[i] = sums[i];
      const auto bias = hn::Load(wide, recurrent_bias + i * kLanes<Sum>);
      if (i * kPieces % 3 == 2) {
        sums[i] = kPieces == 1 ? bias : hn::IfThenElse(in_lower, bias, sums[i]);
      } else if (kPieces == 2 && i * kPieces % 3 == 1) {
        sums[i] = hn::IfThenElse(in_lower, sums[i], bias);
      }
    }
  }
  add_columns(wide, frame.h, step.units, column, column_size, sums);

  // The second tanh waits for the first, so every vector starts on the first before any goes on.
  hn::Vec<Sum> wide_arguments[kVectors];
  [[maybe_unused]] hn::Vec<Unit> last_argument;
  const auto argument = [&]<class D>(D, int v) HWY_ATTR -> hn::Vec<D>& {
    if constexpr (kLanes<D> == kLanes<Sum>) {
      return wide_arguments[v];
    } else {
      return last_argument;
    }
  };
  for_each_vector<kVectors, Sum>([&](auto d, int v) HWY_ATTR {
    const auto sum = [&](const hn::Vec<Sum>* side, int g)
                         HWY_ATTR { return gate_sum<kGates, Sum>(d, side, kGates * v + g); };
    if constexpr (kCell == Cell::lstm) {
      const auto inflow = gated_tanh(d, gate(d, sum(sums, 0)), sum(sums, 2));
      T* c = frame.c + v * kLanes<Unit>;
      argument(d, v) = hn::MulAdd(gate_value(d, sum(sums, 1)), hn::LoadU(d, c), inflow);
      hn::StoreU(argument(d, v), d, c);
    } else {
      argument(d, v) = hn::MulAdd(gate_value(d, sum(sums, 0)), sum(sums, 2), sum(input_side, 2));
    }
  });
  for_each_vector<kVectors, Sum>([&]<class D>(D d, int v) HWY_ATTR {
    const std::ptrdiff_t unit = v * kLanes<Unit>;
    hn::Vec<D> h;
    if constexpr (kCell == Cell::lstm) {
      h = gated_tanh(d, gate(d, gate_sum<kGates, Sum>(d, sums, kGates * v + 3)), argument(d, v));
    } else {
      const auto z = gate_value(d, gate_sum<kGates, Sum>(d, sums, kGates * v + 1));
      h = hn::MulAdd(hn::Sub(hn::Set(d, T{1}), z), tanh(d, argument(d, v)),
                     hn::Mul(z, hn::LoadU(d, frame.h + first_unit + unit)));
    }
    hn::StoreU(h, d, frame.next_h + unit);
    const bool is_last = unit + kLanes<D> == kVectors * kLanes<Unit>;
    store_exactly(h, d, frame.y + unit, is_last ? step.units - first_unit - unit : kLanes<D>);
  });
}

/// Runs a group of units for some frames: more than one only if the group is the whole layer.
template <Cell kCell, int kVectors, class T>
HWY_NOINLINE HWY_FLATTEN void run_group(const Recurrent<T>& step, const Frame<T>& start,
                                        std::ptrdiff_t first_unit, int frames) {
  Frame<T> frame{start.x, start.h, start.next_h + first_unit, start.c + first_unit,
                 start.y + first_unit};
  do {
    advance<kCell, kVectors>(step, frame, first_unit);
    frame.x += step.inputs;
    frame.y += step.units;
  } while (--frames > 0);
}

/// The most vectors of units whose sums fill no more than 12 registers, or 9 for a wide GRU.
template <class T>
constexpr int largest_group(Cell cell) {
  return kLanes<WideTag<T>> > kLanes<ChannelTag<T>> ? 6 : 12 / gate_count(cell);
}

template <Cell kCell, int kVectors, class T>
void one_group(const Step& base, T* const* slots, int frames) noexcept {
  const auto& step = static_cast<const Recurrent<T>&>(base);
  T* const h = slots[step.state_slot];
  T* const c = h + kVectors * kLanes<ChannelTag<T>>;
  run_group<kCell, kVectors>(step, {slots[step.input.slot], h, h, c, slots[step.output.slot]}, 0,
                             frames);
}

/// Vectors in each group but the last: enough for eight sums, and even if they go in pairs.
template <class T>
constexpr int usual_group(Cell cell) {
  return largest_group<T>(cell) == 6 ? 4 : largest_group<T>(cell) - 1;
}

template <Cell kCell, int kLast, class T>
void several_groups(const Step& base, T* const* slots, int frames) noexcept {
  constexpr std::ptrdiff_t kUnits = kLanes<ChannelTag<T>>;
  constexpr int kUsual = usual_group<T>(kCell);
  const auto& step = static_cast<const Recurrent<T>&>(base);
  const std::ptrdiff_t padded = step.vectors * kUnits;
  T* const state = slots[step.state_slot];
  T* h = state;
  // A later group still needs the h that an earlier one replaces.
  T* next_h = state + (kCell == Cell::lstm ? 2 : 1) * padded;
  for (int t = 0; t < frames; ++t, std::swap(h, next_h)) {
    const Frame<T> frame{step.input.at(slots, 0, t), h, next_h, state + padded,
                         step.output.at(slots, 0, t)};
    std::ptrdiff_t unit = 0;
    for (; unit < padded - kLast * kUnits; unit += kUsual * kUnits) {
      run_group<kCell, kUsual>(step, frame, unit, 1);
    }
    run_group<kCell, kLast>(step, frame, unit, 1);
  }
  if (h != state) std::copy_n(h, padded, state);
}

template <class T, Cell kCell, int kLast = largest_group<T>(kCell)>
Kernel<T> select_by_size(int vectors) {
  if constexpr (kLast > 1) {
    if (vectors < kLast || (vectors - kLast) % usual_group<T>(kCell) != 0) {
      return select_by_size<T, kCell, kLast - 1>(vectors);
    }
    if (vectors > kLast) return several_groups<kCell, kLast, T>;
  }
  return one_group<kCell, kLast, T>;
}

template <class T>
Kernel<T> select_recurrent(const Recurrent<T>& step) {
  return step.cell == Cell::lstm ? select_by_size<T, Cell::lstm>(step.vectors)
                                 : select_by_size<T, Cell::gru>(step.vectors);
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
