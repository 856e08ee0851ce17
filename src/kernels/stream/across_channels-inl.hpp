// Affine with output channels in the lanes and inputs broadcast from memory: for interleaved
// signals, and for a few frames of planar ones. Include after hwy/highway.h.

#if defined(TAPER_KERNELS_STREAM_ACROSS_CHANNELS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPER_KERNELS_STREAM_ACROSS_CHANNELS_INL
#undef TAPER_KERNELS_STREAM_ACROSS_CHANNELS_INL
#else
#define TAPER_KERNELS_STREAM_ACROSS_CHANNELS_INL
#endif

#include <algorithm>
#include <type_traits>

#include "kernels/stream/activations-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE::streaming {

/// Rows of a panel from a planar signal.
template <class D, class T>
HWY_NOINLINE hn::Vec<D> gather_rows(D d, const T* source, std::ptrdiff_t stride,
                                    std::ptrdiff_t rows) {
  HWY_ALIGN T copy[kLanes<D>] = {};
  for (std::ptrdiff_t i = 0; i < std::min(rows, kLanes<D>); ++i) copy[i] = source[i * stride];
  return hn::Load(d, copy);
}

template <class D, class T>
HWY_INLINE void scatter_rows(hn::Vec<D> value, D d, T* target, std::ptrdiff_t stride,
                             std::ptrdiff_t rows) {
  HWY_ALIGN T copy[kLanes<D>];
  hn::Store(value, d, copy);
  for (std::ptrdiff_t i = 0; i < std::min(rows, kLanes<D>); ++i) target[i * stride] = copy[i];
}

/// sums[v] += value * column's vector v.
template <int kVectors, class D, class T>
HWY_INLINE void add_column(D d, T value, const T* column, hn::Vec<D>* sums) {
  const auto x = hn::Set(d, value);
  TAPER_UNROLL(32)
  for (int v = 0; v < kVectors; ++v) {
    sums[v] = hn::MulAdd(x, hn::Load(d, column + v * kLanes<D>), sums[v]);
  }
}

/// How many channel vectors a panel's rows span; 0 stands for a single row.
template <class T>
HWY_INLINE int span_of(const Panel<T>& panel) {
  if (panel.rows == 1) return 0;
  return panel.width == kLanes<ChannelTag<T>> ? 1 : 2;
}

/// Keeps a pointer in a register of its own. The compiler would rather have several share an index,
/// and on Intel cores an FMA with an indexed operand takes twice as long to issue.
template <class T>
HWY_INLINE void keep_apart([[maybe_unused]] const T*& pointer) {
#if HWY_ARCH_X86 && !HWY_COMPILER_MSVC
  asm("" : "+r"(pointer));
#endif
}

/// Adds a run's products to a tile of [frame][vector], and moves `weights` past its columns.
template <int kFrames, int kVectors, class D, class T>
HWY_INLINE void add_run(D d, const Run& run, const T* x, const T*& weights, hn::Vec<D>* tile) {
  constexpr std::ptrdiff_t kWidth = kVectors * kLanes<D>;
  const std::ptrdiff_t step = run.step;
  const std::ptrdiff_t frame_stride = run.frame_stride;
  const T* const end = weights + run.count * kWidth;
  if constexpr (kFrames == 1) {
    // One frame has too few sums to hide an FMA's latency, so a run takes four sets in turn.
    if (run.count >= 4) {
      hn::Vec<D> parts[4][kVectors];
      TAPER_UNROLL(32)
      for (int i = 0; i < 4 * kVectors; ++i) {
        parts[i / kVectors][i % kVectors] = i < kVectors ? tile[i] : hn::Zero(d);
      }
      for (int left = run.count / 4; left > 0; --left, x += 4 * step, weights += 4 * kWidth) {
        TAPER_UNROLL(32)
        for (int i = 0; i < 4; ++i) {
          add_column<kVectors>(d, x[i * step], weights + i * kWidth, parts[i]);
        }
      }
      TAPER_UNROLL(32)
      for (int v = 0; v < kVectors; ++v) {
        tile[v] = hn::Add(hn::Add(parts[0][v], parts[1][v]), hn::Add(parts[2][v], parts[3][v]));
      }
    }
  } else if constexpr (HWY_TARGET == HWY_AVX3) {
    // Here an FMA broadcasts its own operand from memory.
    constexpr int kColumns = 8;
    if (step == 1 && run.count >= kColumns) {
      const T* by_frame[kFrames];
      TAPER_UNROLL(32)
      for (int f = 0; f < kFrames; ++f) by_frame[f] = x + f * frame_stride;
      for (; end - weights >= kColumns * kWidth; weights += kColumns * kWidth) {
        TAPER_UNROLL(32)
        for (int k = 0; k < kColumns; ++k) {
          TAPER_UNROLL(32)
          for (int f = 0; f < kFrames; ++f) {
            add_column<kVectors>(d, by_frame[f][k], weights + k * kWidth, tile + f * kVectors);
          }
        }
        TAPER_UNROLL(32)
        for (const T*& values : by_frame) keep_apart(values += kColumns);
      }
      x = by_frame[0];
    }
  }
  for (; weights != end; weights += kWidth, x += step) {
    TAPER_UNROLL(32)
    for (int f = 0; f < kFrames; ++f) {
      add_column<kVectors>(d, x[f * frame_stride], weights, tile + f * kVectors);
    }
  }
}

/// Two channel vectors of rows go in one wide vector where there is such.
template <class T, int kSpan>
using RowTag = std::conditional_t<kSpan == 2, WideTag<T>, ChannelTag<T>>;

template <class T, int kSpan>
constexpr int kRowVectors = kSpan * kLanes<ChannelTag<T>> / kLanes<RowTag<T, kSpan>>;

/// A panel's rows for kFrames frames from `frame` on. Only a single frame can have a curved
/// activation.
template <int kFrames, int kSpan, bool kPlanar, class T>
HWY_INLINE void channel_tile(const Affine<T>& step, const Panel<T>& panel, T* const* slots,
                             Activation activation, int frame) {
  using D = RowTag<T, kSpan>;
  const D d;
  constexpr int kVectors = kRowVectors<T, kSpan>;
  constexpr std::ptrdiff_t kWidth = kVectors * kLanes<D>;
  constexpr int kSize = kFrames * kVectors;
  const auto first_row = [](std::size_t i) {
    return static_cast<std::ptrdiff_t>(i % kVectors) * kLanes<D>;
  };
  const T* weights = panel.weights;
  hn::Vec<D> tile[kSize];
  TAPER_UNROLL(32)
  for (int i = 0; i < kSize; ++i) tile[i] = hn::Load(d, weights + first_row(i));
  const T* slopes = weights + kWidth;
  weights += activation == Activation::leaky_relu ? 2 * kWidth : kWidth;

  for (const Diagonal& diagonal : panel.diagonals) {
    const Signal& signal = diagonal.signal;
    TAPER_UNROLL(32)
    for (int i = 0; i < kSize; ++i) {
      const T* x = signal.at(slots, first_row(i), frame + i / kVectors) + diagonal.offset;
      const auto values = kPlanar
                              ? gather_rows(d, x, signal.channel_stride, panel.rows - first_row(i))
                              : hn::LoadU(d, x);
      tile[i] = hn::MulAdd(values, hn::Load(d, weights + first_row(i)), tile[i]);
    }
    weights += kWidth;
  }
  for (const Run& run : panel.runs) {
    add_run<kFrames, kVectors>(d, run, run.at(slots, frame), weights, tile);
  }
  const auto slope = [&](std::size_t i) HWY_ATTR { return hn::Load(d, slopes + first_row(i)); };
  if constexpr (kFrames == 1) {
    activate(d, activation, tile, slope);
  } else {
    rectify(d, activation, tile, slope);
  }

  const Signal output = step.output;
  const std::ptrdiff_t rows = panel.rows;
  T* y = output.at(slots, panel.first_row, frame);
  TAPER_UNROLL(32)
  for (int i = 0; i < kSize; ++i) {
    const std::ptrdiff_t row = first_row(i);
    const bool is_last = i % kVectors == kVectors - 1;
    if constexpr (kPlanar) {
      scatter_rows(tile[i], d, y + row * output.channel_stride, output.channel_stride, rows - row);
    } else if constexpr (kFrames > 1) {
      store_part(tile[i], d, y + row, is_last ? rows - row : kLanes<D>);
    } else {
      store_exactly(tile[i], d, y + row, is_last ? rows - row : kLanes<D>);
    }
    if (is_last) y += output.frame_stride;
  }
}

/// Lane i of the result is the sum of the lanes of tile[i], which is overwritten.
template <class D, std::size_t kSize>
HWY_INLINE hn::Vec<D> sum_each(D d, hn::Vec<D> (&tile)[kSize]) {
  if constexpr (kSize == 1) tile[0] = hn::SumOfLanes(d, tile[0]);
#if HWY_TARGET != HWY_SCALAR
  // A tree, level by level: each sum of a pair goes where the next level will come to it.
  TAPER_UNROLL(32)
  for (std::size_t i = 0; i + 1 < kSize; ++i) {
    const auto low = tile[2 * i % kSize];
    const auto high = tile[2 * i % kSize + 1];
    tile[i] = hn::Add(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low));
  }
#endif
  return tile[kSize > 1 ? kSize - 2 : 0];
}

/// A panel of one row, which has its inputs in the lanes instead: one frame, or one for each lane.
template <int kFrames, class T>
HWY_INLINE void dot_tile(const Affine<T>& step, const Panel<T>& panel, T* const* slots,
                         Activation activation, int frame) {
  using D = ChannelTag<T>;
  const D d;
  const T* weights = panel.weights + (activation == Activation::leaky_relu ? 2 : 1);
  hn::Vec<D> tile[kFrames];
  TAPER_UNROLL(32)
  for (auto& sum : tile) sum = hn::Zero(d);
  const auto add_single = [&](const T* x, std::ptrdiff_t frame_stride) HWY_ATTR {
    const auto weight = hn::Set(d, *weights++);
    TAPER_UNROLL(32)
    for (int f = 0; f < kFrames; ++f) {
      const auto value = hn::IfThenElseZero(hn::FirstN(d, 1), hn::Set(d, x[f * frame_stride]));
      tile[f] = hn::MulAdd(weight, value, tile[f]);
    }
  };
  for (const Diagonal& diagonal : panel.diagonals) {
    add_single(diagonal.signal.at(slots, 0, frame) + diagonal.offset, diagonal.signal.frame_stride);
  }
  for (const Run& run : panel.runs) {
    const T* x = run.at(slots, frame);
    const std::ptrdiff_t frame_stride = run.frame_stride;
    std::ptrdiff_t k = 0;
    for (; run.step == 1 && k + kLanes<D> <= run.count; k += kLanes<D>, weights += kLanes<D>) {
      const auto column = hn::LoadU(d, weights);
      TAPER_UNROLL(32)
      for (int f = 0; f < kFrames; ++f) {
        tile[f] = hn::MulAdd(column, hn::LoadU(d, x + f * frame_stride + k), tile[f]);
      }
    }
    for (; k < run.count; ++k) add_single(x + k * run.step, frame_stride);
  }
  hn::Vec<D> result[] = {hn::Add(sum_each(d, tile), hn::Set(d, panel.weights[0]))};
  const auto slope = [&](std::size_t) HWY_ATTR { return hn::Set(d, panel.weights[1]); };
  T* y = step.output.at(slots, panel.first_row, frame);
  if constexpr (kFrames == 1) {
    activate(d, activation, result, slope);
    *y = hn::GetLane(result[0]);
  } else {
    rectify(d, activation, result, slope);
    if (step.output.frame_stride == 1) return hn::StoreU(result[0], d, y);
    scatter_rows(result[0], d, y, step.output.frame_stride, kFrames);
  }
}

template <int kFrames, int kSpan, bool kPlanar, class T>
HWY_INLINE void any_tile(const Affine<T>& step, const Panel<T>& panel, T* const* slots,
                         Activation activation, int frame) {
  if constexpr (kSpan == 0) {
    dot_tile<kFrames>(step, panel, slots, activation, frame);
  } else {
    channel_tile<kFrames, kSpan, kPlanar>(step, panel, slots, activation, frame);
  }
}

template <int kSpan, bool kPlanar, class T>
HWY_NOINLINE void panel_frame(const Affine<T>& step, const Panel<T>& panel, T* const* slots,
                              Activation activation, int frame) {
  any_tile<1, kSpan, kPlanar>(step, panel, slots, activation, frame);
}

/// Leaves a curved activation to activate_output().
template <int kSpan, class T>
HWY_NOINLINE void panel_block(const Affine<T>& step, const Panel<T>& panel, T* const* slots,
                              int frames) {
  // Eight sums keep two FMA units busy.
  constexpr int kFrames = kSpan == 0 ? kLanes<ChannelTag<T>> : (kRowVectors<T, kSpan> == 1 ? 8 : 4);
  const Activation fused = is_curved(step.activation) ? Activation::none : step.activation;
  int frame = 0;
  for (; frame + kFrames <= frames; frame += kFrames) {
    any_tile<kFrames, kSpan, false>(step, panel, slots, fused, frame);
  }
  for (; frame < frames; ++frame) panel_frame<kSpan, false>(step, panel, slots, fused, frame);
}

template <class D, class T>
HWY_NOINLINE void activate_in_vectors(const Affine<T>& step, T* const* slots, int frames) noexcept {
  const Destination<T> output = destination_of(step.output, slots);
  transform<T, D>(output.values, output.values, output,
                  std::ptrdiff_t{frames} * step.output.frame_stride,
                  [activation = step.activation](auto x, auto) HWY_ATTR {
                    if (activation == Activation::tanh) return tanh(D(), x);
                    return activation == Activation::relu ? relu(D(), x) : sigmoid(D(), x);
                  });
}

/// Relu, tanh or sigmoid on an interleaved output. In a pass of its own it has no empty lanes.
template <class T>
HWY_NOINLINE void activate_output(const Affine<T>& step, T* const* slots, int frames) noexcept {
  if (is_narrow<T>(step.output.frame_stride)) {
    return activate_in_vectors<ChannelTag<T>>(step, slots, frames);
  }
  activate_in_vectors<WideTag<T>>(step, slots, frames);
}

template <int kSpan, bool kPlanar, class T>
HWY_INLINE void run_panel(const Affine<T>& step, const Panel<T>& panel, T* const* slots,
                          int frames) {
  if constexpr (kPlanar) {
    for (int t = 0; t < frames; ++t) {
      // A single row reads and writes alike in both layouts.
      panel_frame<kSpan, kSpan != 0>(step, panel, slots, step.activation, t);
    }
  } else if (frames == 1) {
    panel_frame<kSpan, false>(step, panel, slots, step.activation, 0);
  } else {
    panel_block<kSpan>(step, panel, slots, frames);
  }
}

template <class T, bool kPlanar>
void across_channels(const Step& base, T* const* slots, int frames) noexcept {
  const auto& step = static_cast<const Affine<T>&>(base);
  for (const Panel<T>& panel : step.panels) {
    const int span = span_of(panel);
    if (span == 0) run_panel<0, kPlanar>(step, panel, slots, frames);
    if (span == 1) run_panel<1, kPlanar>(step, panel, slots, frames);
    if (span == 2) run_panel<2, kPlanar>(step, panel, slots, frames);
  }
  if (!kPlanar && frames > 1 && is_curved(step.activation)) activate_output(step, slots, frames);
}

}  // namespace taper::kernels::HWY_NAMESPACE::streaming
HWY_AFTER_NAMESPACE();

#endif
