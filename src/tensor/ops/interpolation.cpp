#include <algorithm>
#include <cmath>
#include <vector>

#include "base/fail.hpp"
#include "taper/ops/creation.hpp"
#include "taper/ops/elementwise.hpp"
#include "taper/ops/pooling.hpp"
#include "tensor/checks.hpp"
#include "tensor/ops/index_primitives.hpp"

namespace taper {
namespace {

/// How one axis is resized.
struct Resize {
  std::int64_t from;
  std::int64_t to;
  std::optional<double> factor;  ///< If given, it places the samples, though `to` is rounded down.
};

Resize resize_of(const Tensor& input, int axis, const InterpolateOptions& options) {
  const std::int64_t from = input.size(axis);
  std::optional<double> factor;
  double size = 0;
  if (options.scale_factor.empty()) {
    size = static_cast<double>(options.size[options.size.rank() == 1 ? 0 : axis - 2]);
  } else {
    factor = options.scale_factor[options.scale_factor.size() == 1 ? 0 : axis - 2];
    size = std::floor(static_cast<double>(from) * *factor);
  }
  if (from < 1 || !(size >= 1 && size < 0x1p31)) {
    fail("interpolate: cannot resize axis ", axis, " of ", input.shape(), " to ", size);
  }
  require_countable("interpolate", from);
  return {from, static_cast<std::int64_t>(size), factor};
}

Tensor resize_nearest(const Tensor& input, int axis, const Resize& resize) {
  std::vector<std::int64_t> entries;
  for (std::int64_t i = 0; i < resize.to; ++i) {
    const std::int64_t source =
        resize.factor ? static_cast<std::int64_t>(static_cast<double>(i) / *resize.factor)
                      : i * resize.from / resize.to;
    entries.push_back(std::min(source, resize.from - 1));
  }
  return take_entries(input, axis, entries);
}

Tensor resize_linear(const Tensor& input, int axis, const Resize& resize, bool align_corners) {
  const auto from = static_cast<double>(resize.from);
  const auto to = static_cast<double>(resize.to);
  std::vector<std::int64_t> lower;
  std::vector<std::int64_t> upper;
  std::vector<double> fractions;
  for (std::int64_t i = 0; i < resize.to; ++i) {
    const auto at = static_cast<double>(i);
    const double unclamped = align_corners ? at * (from - 1) / std::max(to - 1, 1.0)
                                           : ((at + 0.5) / resize.factor.value_or(to / from)) - 0.5;
    const double source = std::clamp(unclamped, 0.0, from - 1);
    lower.push_back(static_cast<std::int64_t>(source));
    upper.push_back(static_cast<std::int64_t>(std::ceil(source)));
    fractions.push_back(source - std::floor(source));
  }
  const Tensor first = take_entries(input, axis, lower);
  Tensor weight = from_data(fractions, {resize.to}, options_of(input));
  while (weight.rank() < input.rank() - axis) weight = weight.unsqueeze(-1);
  // A sample that falls on an entry copies it, where a weight of 0 would turn inf into NaN.
  return where(weight == 0, first,
               first * (1 - weight) + take_entries(input, axis, upper) * weight);
}

}  // namespace

Tensor interpolate(const Tensor& input, const InterpolateOptions& options) {
  require_defined("interpolate", input);
  const bool is_nearest = options.mode == InterpolateMode::nearest;
  const int spatial_axes = input.rank() - 2;
  if (is_nearest ? spatial_axes < 1
                 : spatial_axes != (options.mode == InterpolateMode::linear ? 1 : 2)) {
    fail("interpolate: shape ", input.shape(),
         " does not suit the mode: nearest takes [N, C, ...], ",
         "linear [N, C, L] and bilinear [N, C, H, W]");
  }
  const int given = options.size.rank() + static_cast<int>(options.scale_factor.size());
  if ((options.size.rank() == 0) == options.scale_factor.empty() ||
      (given != 1 && given != spatial_axes)) {
    fail("interpolate: expected either a size or a scale_factor, with one entry or one for each ",
         "spatial axis of ", input.shape());
  }
  if (is_nearest && options.align_corners) fail("interpolate: nearest does not take align_corners");
  if (!is_nearest) require_floating("interpolate", input);

  Shape shape = input.shape();
  for (int axis = 2; axis < input.rank(); ++axis) shape[axis] = resize_of(input, axis, options).to;
  require_room("interpolate", shape, input);

  Tensor result = is_nearest ? input : widened(input);
  for (int axis = input.rank() - 1; axis >= 2; --axis) {
    const Resize resize = resize_of(input, axis, options);
    result = is_nearest ? resize_nearest(result, axis, resize)
                        : resize_linear(result, axis, resize, options.align_corners);
  }
  return result.to(input.dtype());
}

}  // namespace taper
