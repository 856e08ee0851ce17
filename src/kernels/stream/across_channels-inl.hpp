// Affine with output channels in the lanes and inputs broadcast from memory: for interleaved
// signals, and for a few frames of planar ones. Include after hwy/highway.h.

#if defined(TAPER_KERNELS_STREAM_ACROSS_CHANNELS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPER_KERNELS_STREAM_ACROSS_CHANNELS_INL
#undef TAPER_KERNELS_STREAM_ACROSS_CHANNELS_INL
#else
#define TAPER_KERNELS_STREAM_ACROSS_CHANNELS_INL
#endif

#include <algorithm>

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
  TAPER_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    sums[v] = hn::MulAdd(x, hn::Load(d, column + v * kLanes<D>), sums[v]);
  }
}

/// Adds a run's products to a tile of [frame][vector], and moves `weights` past its columns.
template <int kFrames, int kVectors, class D, class T>
HWY_INLINE void add_run(D d, const Run& run, const T* x, const T*& weights, hn::Vec<D>* tile) {
  constexpr std::ptrdiff_t kWidth = kVectors * kLanes<D>;
  const std::ptrdiff_t step = run.step;
  const std::ptrdiff_t frame_stride = run.frame_stride;
  const T* const end = weights + run.count * kWidth;
  if constexpr (kFrames == 1) {
    // One frame has too few sums to hide an FMA's latency, so a long run takes four sets in turn.
    if (run.count >= 8) {
      hn::Vec<D> parts[4][kVectors];
      TAPER_UNROLL
      for (int i = 0; i < 4 * kVectors; ++i) parts[i / kVectors][i % kVectors] = hn::Zero(d);
      for (int left = run.count / 4; left > 0; --left, x += 4 * step, weights += 4 * kWidth) {
        TAPER_UNROLL
        for (int i = 0; i < 4; ++i) {
          add_column<kVectors>(d, x[i * step], weights + i * kWidth, parts[i]);
        }
      }
      TAPER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        tile[v] = hn::Add(
            tile[v], hn::Add(hn::Add(parts[0][v], parts[1][v]), hn::Add(parts[2][v], parts[3][v])));
      }
    }
  }
  for (; weights != end; weights += kWidth, x += step) {
    TAPER_UNROLL
    for (int f = 0; f < kFrames; ++f) {
      add_column<kVectors>(d, x[f * frame_stride], weights, tile + f * kVectors);
    }
  }
}

/// A panel of kVectors vectors of rows, for kFrames frames from `frame` on.
template <int kFrames, int kVectors, bool kPlanar, class T>
HWY_INLINE void channel_tile(const Affine<T>& step, const Panel<T>& panel, T* const* slots,
                             int frame) {
  using D = ChannelTag<T>;
  const D d;
  constexpr std::ptrdiff_t kWidth = kVectors * kLanes<D>;
  constexpr int kSize = kFrames * kVectors;
  const auto first_row = [](std::size_t i) {
    return static_cast<std::ptrdiff_t>(i % kVectors) * kLanes<D>;
  };
  const T* weights = panel.weights;
  hn::Vec<D> tile[kSize];
  TAPER_UNROLL
  for (int i = 0; i < kSize; ++i) tile[i] = hn::Load(d, weights + first_row(i));
  const T* slopes = weights + kWidth;
  weights += step.activation == Activation::leaky_relu ? 2 * kWidth : kWidth;

  for (const Diagonal& diagonal : panel.diagonals) {
    const Signal& signal = diagonal.signal;
    TAPER_UNROLL
    for (int i = 0; i < kSize; ++i) {
      const T* x = signal.at(slots, first_row(i), frame + i / kVectors) + diagonal.offset;
      const auto rows = kPlanar
                            ? gather_rows(d, x, signal.channel_stride, panel.rows - first_row(i))
                            : hn::LoadU(d, x);
      tile[i] = hn::MulAdd(rows, hn::Load(d, weights + first_row(i)), tile[i]);
    }
    weights += kWidth;
  }
  for (const Run& run : panel.runs) {
    add_run<kFrames, kVectors>(d, run, run.at(slots, frame), weights, tile);
  }
  activate(d, step.activation, tile,
           [&](std::size_t i) HWY_ATTR { return hn::Load(d, slopes + first_row(i)); });

  const Signal output = step.output;
  const std::ptrdiff_t rows = panel.rows;
  T* target = output.at(slots, panel.first_row, frame);
  TAPER_UNROLL
  for (int i = 0; i < kSize; ++i) {
    T* y = target + std::ptrdiff_t{i / kVectors} * output.frame_stride;
    if constexpr (kPlanar) {
      scatter_rows(tile[i], d, y + first_row(i) * output.channel_stride, output.channel_stride,
                   rows - first_row(i));
    } else {
      const bool is_last = i % kVectors == kVectors - 1;
      store_exactly(tile[i], d, y + first_row(i), is_last ? rows - first_row(i) : kLanes<D>);
    }
  }
}

/// A panel of one row, which has its inputs in the lanes instead.
template <int kFrames, class T>
HWY_INLINE void dot_tile(const Affine<T>& step, const Panel<T>& panel, T* const* slots, int frame) {
  using D = ChannelTag<T>;
  const D d;
  const T* weights = panel.weights + (step.activation == Activation::leaky_relu ? 2 : 1);
  T loose[kFrames];
  hn::Vec<D> tile[kFrames];
  TAPER_UNROLL
  for (int f = 0; f < kFrames; ++f) {
    loose[f] = panel.weights[0];
    tile[f] = hn::Zero(d);
  }
  const auto add_loose = [&](const T* x, std::ptrdiff_t frame_stride) {
    TAPER_UNROLL
    for (int f = 0; f < kFrames; ++f) loose[f] += *weights * x[f * frame_stride];
    ++weights;
  };
  for (const Diagonal& diagonal : panel.diagonals) {
    add_loose(diagonal.signal.at(slots, 0, frame) + diagonal.offset, diagonal.signal.frame_stride);
  }
  for (const Run& run : panel.runs) {
    const T* x = run.at(slots, frame);
    const std::ptrdiff_t frame_stride = run.frame_stride;
    std::ptrdiff_t k = 0;
    for (; run.step == 1 && k + kLanes<D> <= run.count; k += kLanes<D>, weights += kLanes<D>) {
      const auto column = hn::LoadU(d, weights);
      TAPER_UNROLL
      for (int f = 0; f < kFrames; ++f) {
        tile[f] = hn::MulAdd(column, hn::LoadU(d, x + f * frame_stride + k), tile[f]);
      }
    }
    for (; k < run.count; ++k) add_loose(x + k * run.step, frame_stride);
  }
  TAPER_UNROLL
  for (int f = 0; f < kFrames; ++f) {
    tile[f] = hn::Add(hn::SumOfLanes(d, tile[f]), hn::Set(d, loose[f]));
  }
  activate(d, step.activation, tile,
           [&](std::size_t) HWY_ATTR { return hn::Set(d, panel.weights[1]); });
  TAPER_UNROLL
  for (int f = 0; f < kFrames; ++f) {
    *step.output.at(slots, panel.first_row, frame + f) = hn::GetLane(tile[f]);
  }
}

/// One frame of a panel that is kVectors wide; 0 stands for a single row.
template <int kVectors, bool kPlanar, class T>
HWY_NOINLINE void panel_frame(const Affine<T>& step, const Panel<T>& panel, T* const* slots,
                              int frame) {
  if constexpr (kVectors == 0) {
    dot_tile<1>(step, panel, slots, frame);
  } else {
    channel_tile<1, kVectors, kPlanar>(step, panel, slots, frame);
  }
}

template <int kVectors, class T>
HWY_NOINLINE void panel_block(const Affine<T>& step, const Panel<T>& panel, T* const* slots,
                              int frames) {
  // Eight sums keep two FMA units busy.
  constexpr int kFrames = kVectors == 1 ? 8 : 4;
  int frame = 0;
  for (; frame + kFrames <= frames; frame += kFrames) {
    if constexpr (kVectors == 0) {
      dot_tile<kFrames>(step, panel, slots, frame);
    } else {
      channel_tile<kFrames, kVectors, false>(step, panel, slots, frame);
    }
  }
  for (; frame < frames; ++frame) panel_frame<kVectors, false>(step, panel, slots, frame);
}

template <int kVectors, bool kPlanar, class T>
HWY_INLINE void run_panel(const Affine<T>& step, const Panel<T>& panel, T* const* slots,
                          int frames) {
  if constexpr (kPlanar) {
    for (int t = 0; t < frames; ++t) panel_frame<kVectors, true>(step, panel, slots, t);
  } else if (frames == 1) {
    panel_frame<kVectors, false>(step, panel, slots, 0);
  } else {
    panel_block<kVectors>(step, panel, slots, frames);
  }
}

template <bool kPlanar, class T>
HWY_INLINE void run_any_panel(const Affine<T>& step, const Panel<T>& panel, T* const* slots,
                              int frames) {
  if (panel.rows == 1) {
    run_panel<0, kPlanar>(step, panel, slots, frames);
  } else if (panel.width == kLanes<ChannelTag<T>>) {
    run_panel<1, kPlanar>(step, panel, slots, frames);
  } else {
    run_panel<2, kPlanar>(step, panel, slots, frames);
  }
}

template <class T, bool kPlanar>
void across_channels(const Step& base, T* const* slots, int frames) noexcept {
  const auto& step = static_cast<const Affine<T>&>(base);
  for (const Panel<T>& panel : step.panels) run_any_panel<kPlanar>(step, panel, slots, frames);
}

/// Without the loop a small layer's kernel is reached by jumps alone.
template <class T>
void across_one_panel(const Step& base, T* const* slots, int frames) noexcept {
  const auto& step = static_cast<const Affine<T>&>(base);
  run_any_panel<false>(step, step.panels.front(), slots, frames);
}

}  // namespace taper::kernels::HWY_NAMESPACE::streaming
HWY_AFTER_NAMESPACE();

#endif
