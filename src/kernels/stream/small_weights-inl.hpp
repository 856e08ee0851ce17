// The weights of a small dense layer, and one frame of it. Include after hwy/highway.h.

#if defined(TAPER_KERNELS_STREAM_SMALL_WEIGHTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPER_KERNELS_STREAM_SMALL_WEIGHTS_INL
#undef TAPER_KERNELS_STREAM_SMALL_WEIGHTS_INL
#else
#define TAPER_KERNELS_STREAM_SMALL_WEIGHTS_INL
#endif

#include <cmath>
#include <type_traits>

#include "kernels/stream/across_channels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE::streaming {

/// A panel's bias and columns, held in registers.
template <int kSpan, int kInputs>
class DenseWeights {
 public:
  using D = RowTag<float, kSpan>;
  static constexpr int kVectors = kRowVectors<float, kSpan>;

  HWY_INLINE explicit DenseWeights(const Panel<float>& panel) : rows_(panel.rows) {
    TAPER_UNROLL(64)
    for (int i = 0; i < (1 + kInputs) * kVectors; ++i) {
      columns_[i / kVectors][i % kVectors] = hn::Load(D(), panel.weights + i * kLanes<D>);
    }
  }

  /// Computes a frame, whose output may overwrite its input. If it `must_be_finite` and is not,
  /// writes nothing and gives false. Any input that is not finite shows in every sum.
  HWY_INLINE bool apply(const float* x, float* y, bool must_be_finite) const {
    const D d;
    // A long chain of sums would keep later frames from starting.
    constexpr int kChains = kInputs >= 8 && kVectors == 1 ? 2 : 1;
    hn::Vec<D> results[kVectors];
    TAPER_UNROLL(32)
    for (int v = 0; v < kVectors; ++v) {
      hn::Vec<D> sums[kChains] = {hn::MulAdd(hn::Set(d, x[0]), columns_[1][v], columns_[0][v])};
      TAPER_UNROLL(32)
      for (int k = 1; k < kInputs; ++k) {
        const auto value = hn::Set(d, x[k]);
        auto& sum = sums[k % kChains];
        sum = k < kChains ? hn::Mul(value, columns_[1 + k][v])
                          : hn::MulAdd(value, columns_[1 + k][v], sum);
      }
      results[v] = kChains == 1 ? sums[0] : hn::Add(sums[0], sums[kChains - 1]);
    }
    if (HWY_UNLIKELY(must_be_finite && !std::isfinite(hn::GetLane(results[0])))) return false;
    TAPER_UNROLL(32)
    for (int v = 0; v < kVectors; ++v) {
      store_part(results[v], d, y + v * kLanes<D>,
                 v + 1 == kVectors ? rows_ - v * kLanes<D> : kLanes<D>);
    }
    return true;
  }

 private:
  hn::Vec<D> columns_[1 + kInputs][kVectors];
  std::ptrdiff_t rows_;
};

/// The same for a single row, whose inputs need kVectors vectors. Reads nothing beyond inputs that
/// fill at least one.
template <int kVectors>
class DotWeights {
 public:
  using D = ChannelTag<float>;

  HWY_INLINE explicit DotWeights(const Panel<float>& panel) {
    const D d;
    const std::ptrdiff_t inputs = panel.runs.front().count;
    const float* weights = panel.weights + 1;
    bias_ = hn::Set(d, panel.weights[0]);
    TAPER_UNROLL(32)
    for (int v = 0; v + 1 < kVectors; ++v) weights_[v] = hn::LoadU(d, weights + v * kLanes<D>);
    if constexpr (kVectors == 1) {
      is_new_ = hn::FirstN(d, static_cast<std::size_t>(inputs));
      weights_[0] = load_part(d, weights, inputs);
    } else {
      // The last vector ends with the inputs, and so overlaps the one before it.
      last_ = inputs - kLanes<D>;
      is_new_ = hn::Not(hn::FirstN(d, static_cast<std::size_t>(-inputs & (kLanes<D> - 1))));
      weights_[kVectors - 1] = hn::LoadU(d, weights + last_);
    }
  }

  HWY_INLINE hn::Vec<D> bias() const { return bias_; }

  /// Lanes that add up to a frame's output, but for the bias.
  HWY_INLINE hn::Vec<D> products(const float* x) const {
    const D d;
    auto sum =
        hn::IfThenElseZero(is_new_, hn::Mul(weights_[kVectors - 1], hn::LoadU(d, x + last_)));
    TAPER_UNROLL(32)
    for (int v = 0; v + 1 < kVectors; ++v) {
      sum = hn::MulAdd(weights_[v], hn::LoadU(d, x + v * kLanes<D>), sum);
    }
    return sum;
  }

  HWY_INLINE bool apply(const float* x, float* y, bool must_be_finite) const {
    const float sum = hn::GetLane(hn::SumOfLanes(D(), products(x))) + hn::GetLane(bias_);
    if (HWY_UNLIKELY(must_be_finite && !std::isfinite(sum))) return false;
    *y = sum;
    return true;
  }

 private:
  hn::Vec<D> bias_;
  hn::Vec<D> weights_[kVectors];
  hn::Mask<D> is_new_;
  std::ptrdiff_t last_ = 0;
};

/// kSize counts inputs, or vectors of them if kSpan is 0.
template <int kSpan, int kSize>
using SmallWeights =
    std::conditional_t<kSpan == 0, DotWeights<kSize>, DenseWeights<kSpan == 0 ? 1 : kSpan, kSize>>;

}  // namespace taper::kernels::HWY_NAMESPACE::streaming
HWY_AFTER_NAMESPACE();

#endif
