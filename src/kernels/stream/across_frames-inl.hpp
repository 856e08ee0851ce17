// Affine on planar signals, with frames in the lanes and weights broadcast from memory, so that no
// lane is wasted at any number of channels. Include after hwy/highway.h.

#if defined(TAPER_KERNELS_STREAM_ACROSS_FRAMES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPER_KERNELS_STREAM_ACROSS_FRAMES_INL
#undef TAPER_KERNELS_STREAM_ACROSS_FRAMES_INL
#else
#define TAPER_KERNELS_STREAM_ACROSS_FRAMES_INL
#endif

#include "kernels/stream/across_channels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE::streaming {

/// kRows rows of a panel from `row` on, for kVectors vectors of frames from `frame` on.
template <int kRows, int kVectors, class T>
HWY_INLINE void frame_tile(const Affine<T>& step, const Panel<T>& panel, T* const* slots, int row,
                           int frame) {
  using D = WideTag<T>;
  const D d;
  const std::ptrdiff_t width = panel.width;
  const T* weights = panel.weights + row;
  hn::Vec<D> tile[kRows * kVectors];
  TAPER_UNROLL(32)
  for (int i = 0; i < kRows * kVectors; ++i) tile[i] = hn::Set(d, weights[i / kVectors]);
  const T* slopes = weights + width;
  weights += step.activation == Activation::leaky_relu ? 2 * width : width;

  for (const Diagonal& diagonal : panel.diagonals) {
    const T* x = diagonal.signal.at(slots, row, frame) + diagonal.offset;
    const std::ptrdiff_t stride = diagonal.signal.channel_stride;
    TAPER_UNROLL(32)
    for (int i = 0; i < kRows * kVectors; ++i) {
      const auto values = hn::LoadU(d, x + i / kVectors * stride + i % kVectors * kLanes<D>);
      tile[i] = hn::MulAdd(values, hn::Set(d, weights[i / kVectors]), tile[i]);
    }
    weights += width;
  }
  for (const Run& run : panel.runs) {
    const T* x = slots[run.slot] + run.offset + frame;
    const std::ptrdiff_t stride = run.step;
    int left = run.count;
    do {
      hn::Vec<D> values[kVectors];
      TAPER_UNROLL(32)
      for (int v = 0; v < kVectors; ++v) values[v] = hn::LoadU(d, x + v * kLanes<D>);
      TAPER_UNROLL(32)
      for (int i = 0; i < kRows * kVectors; ++i) {
        tile[i] = hn::MulAdd(values[i % kVectors], hn::Set(d, weights[i / kVectors]), tile[i]);
      }
      x += stride;
      weights += width;
    } while (--left > 0);
  }
  activate(d, step.activation, tile,
           [&](std::size_t i) HWY_ATTR { return hn::Set(d, slopes[i / kVectors]); });

  T* y = step.output.at(slots, panel.first_row + row, frame);
  const std::ptrdiff_t stride = step.output.channel_stride;
  TAPER_UNROLL(32)
  for (int i = 0; i < kRows * kVectors; ++i) {
    hn::StoreU(tile[i], d, y + i / kVectors * stride + i % kVectors * kLanes<D>);
  }
}

template <int kRows, class T>
HWY_NOINLINE void frame_rows(const Affine<T>& step, const Panel<T>& panel, T* const* slots, int row,
                             int frames) {
  constexpr int kStride = kLanes<WideTag<T>>;
  // Four rows by three vectors, their operands and a weight fill 16 registers.
  constexpr int kVectors = kRows < 3 || HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 3;
  int frame = 0;
  for (; frames - frame > (kVectors - 1) * kStride; frame += kVectors * kStride) {
    frame_tile<kRows, kVectors>(step, panel, slots, row, frame);
  }
  if (frames - frame > kStride) {
    frame_tile<kRows, 2>(step, panel, slots, row, frame);
    frame += 2 * kStride;
  }
  if (frame < frames) frame_tile<kRows, 1>(step, panel, slots, row, frame);
}

template <class T>
void across_frames(const Step& base, T* const* slots, int frames) noexcept {
  if (frames * 8 <= kLanes<WideTag<T>>) return across_channels<T, true>(base, slots, frames);
  const auto& step = static_cast<const Affine<T>&>(base);
  for (const Panel<T>& panel : step.panels) {
    for (int row = 0; row < panel.rows;) {
      const int left = panel.rows - row;
      // A tile of few rows is bound by its loads, so five rows are three and two.
      const int rows = left == 5 || left == 6 ? 3 : std::min(left, 4);
      constexpr std::array kTiles = {frame_rows<1, T>, frame_rows<2, T>, frame_rows<3, T>,
                                     frame_rows<4, T>};
      kTiles[static_cast<std::size_t>(rows - 1)](step, panel, slots, row, frames);
      row += rows;
    }
  }
}

}  // namespace taper::kernels::HWY_NAMESPACE::streaming
HWY_AFTER_NAMESPACE();

#endif
