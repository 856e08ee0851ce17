#include "kernels/tensor/layer_norm.hpp"

#include <cmath>

#include "kernels/simd.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tensor/layer_norm.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/tensor/sweep-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE {
namespace {

using namespace sweep;

/// To the next row, which passes over this one fetch while they work in the cache.
std::int64_t prefetch_distance(std::int64_t width) {
  return std::clamp<std::int64_t>(width, 512, 2048);
}

HWY_FLATTEN RowStatistics normalise(const NormRow& row, const float* bias, double epsilon,
                                    float* y) {
  const float* x = row.x;
  const float* weight = row.weight;
  const auto width = static_cast<double>(row.width);
  const std::int64_t ahead = prefetch_distance(row.width);
  const auto mean = static_cast<float>(
      sum(row.width, [=](auto piece) HWY_ATTR { return piece.load(x); }) / width);
  // A second pass, as the mean of squares less the squared mean would cancel.
  const double squares = sum(row.width, [=](auto piece) HWY_ATTR {
    piece.prefetch(x, ahead);
    const Floats deviation = hn::Sub(piece.load(x, mean), splat(mean));
    return hn::Mul(deviation, deviation);
  });
  const auto inverse = static_cast<float>(1 / std::sqrt(squares / width + epsilon));
  const auto write = [=](auto piece) HWY_ATTR {
    piece.prefetch(y, ahead);
    const Floats normal = hn::Mul(hn::Sub(piece.load(x), splat(mean)), splat(inverse));
    piece.store(hn::MulAdd(normal, piece.load(weight), piece.load(bias)), y);
  };
  each(row.width, write);
  return {mean, inverse};
}

/// With n the normalised row and g = y_gradient * weight, the gradient of x is
/// (g - mean(g) - n * mean(g * n)) * inverse_deviation.
HWY_FLATTEN void differentiate(const NormRow& row, RowStatistics statistics,
                               const float* y_gradient, const NormGradients& gradients) {
  const float* x = row.x;
  const float* weight = row.weight;
  const NormGradients out = gradients;
  const auto width = static_cast<double>(row.width);
  const std::int64_t ahead = prefetch_distance(row.width);
  const Floats inverse = splat(statistics.inverse_deviation);
  const auto normal_of = [=](auto piece) HWY_ATTR {
    return hn::Mul(hn::Sub(piece.load(x), splat(statistics.mean)), inverse);
  };
  const double total = sum(row.width, [=](auto piece) HWY_ATTR {
    piece.prefetch(y_gradient, ahead);
    const Floats gradient = piece.load(y_gradient);
    piece.store(hn::Add(piece.load(out.bias), gradient), out.bias);
    return hn::Mul(gradient, piece.load(weight));
  });
  const double projection = sum(row.width, [=](auto piece) HWY_ATTR {
    piece.prefetch(x, ahead);
    const Floats product = piece.zero_rest(hn::Mul(piece.load(y_gradient), normal_of(piece)));
    piece.store(hn::Add(piece.load(out.weight), product), out.weight);
    return hn::Mul(product, piece.load(weight));
  });
  const Floats offset = splat(static_cast<float>(total / width));
  const Floats slope = splat(static_cast<float>(projection / width));
  const auto write = [=](auto piece) HWY_ATTR {
    piece.prefetch(out.x, ahead);
    const Floats centred = hn::Sub(hn::Mul(piece.load(y_gradient), piece.load(weight)), offset);
    piece.store(hn::Mul(hn::NegMulAdd(normal_of(piece), slope, centred), inverse), out.x);
  };
  each(row.width, write);
}

}  // namespace
}  // namespace taper::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taper::kernels {

RowStatistics layer_norm_row(const NormRow& row, const float* bias, double epsilon, float* y) {
  return TAPER_FOR_ACTIVE_TARGET(normalise)(row, bias, epsilon, y);
}

void layer_norm_gradient_row(const NormRow& row, RowStatistics statistics, const float* y_gradient,
                             const NormGradients& gradients) {
  TAPER_FOR_ACTIVE_TARGET(differentiate)(row, statistics, y_gradient, gradients);
}

}  // namespace taper::kernels
#endif
