#include "backends/cpu/convolution.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "backends/cpu/blocking.hpp"
#include "backends/cpu/patches.hpp"
#include "backends/cpu/scratch.hpp"
#include "backends/cpu/temporary.hpp"
#include "kernels/matrix/multiply.hpp"
#include "runtime/parallel.hpp"

namespace taper::cpu {
namespace {

using backend::Backend;
using backend::View;

// The patches of a block of channels stay in L2 while every filter passes over them.
constexpr std::int64_t kPatchFloats = std::int64_t{64} << 10;
constexpr std::int64_t kBandPositions = 512;
// With few channels, bands grow until the patches fill most of L1.
constexpr std::int64_t kSmallPatchFloats = std::int64_t{6} << 10;

/// One axis of a correlation.
struct Axis {
  Sweep sweep;
  std::vector<std::int64_t> weights;  // For each tap, its place in a filter.
  std::int64_t output_start = 0;      // Position i is written at start + i * step.
  std::int64_t output_step = 1;
};

/// A convolution, or one phase of a transposed one: each filter of a group sums over the group's
/// channels and the taps of both axes.
struct Correlation {
  const View& input;
  const View& output;
  std::int64_t groups;
  kernels::Matrix<const float> weights;  // [filters, channels] of the first group and tap.
  std::int64_t group_stride;
  const float* bias;
};

class Correlator {
 public:
  Correlator(const Correlation& correlation, const Axis& down, const Axis& across)
      : job_(correlation),
        down_(down),
        across_(across),
        channels_(job_.input.shape()[1] / job_.groups),
        filters_(job_.output.shape()[1] / job_.groups),
        patches_(down.sweep, across.sweep,
                 std::max(kBandPositions, kSmallPatchFloats / channels_ /
                                              std::max<std::int64_t>(across.sweep.taps(), 1))),
        channel_step_(even_step(channels_, kPatchFloats / (patches_.channel_size() + 1))) {}

  void run() const {
    const std::int64_t bands = patches_.band_count();
    const std::int64_t regions = job_.input.shape()[0] * job_.groups * bands;
    const std::int64_t filter_step = choose_filter_step(regions);
    const std::int64_t parts = ceil_div(filters_, filter_step);
    const std::int64_t work =
        patches_.band_positions() * (filter_step + kGatherCost) * channels_ *
        std::max<std::int64_t>(patches_.row_taps() * patches_.column_taps(), 1);
    runtime::parallel_for(regions * parts, kTaskWork / work, [&](auto begin, auto end) {
      std::vector<kernels::Tap> taps;
      for (std::int64_t task = begin; task < end; ++task) {
        const std::int64_t image_group = task / parts / bands;
        const Band band = patches_.band(task / parts % bands);
        const std::int64_t filter = task % parts * filter_step;
        list_taps(band, taps);
        compute(image_group / job_.groups, image_group % job_.groups, band, filter,
                std::min(filter_step, filters_ - filter), taps);
      }
    });
  }

 private:
  // Gathering costs about as much as this many filters.
  static constexpr std::int64_t kGatherCost = 4;

  /// Filters are shared out only where bands are too few, as each share gathers the patches again.
  std::int64_t choose_filter_step(std::int64_t regions) const {
    const std::int64_t threads = num_threads();
    const std::int64_t parts = regions >= 4 * threads ? 1 : threads / std::gcd(threads, regions);
    const std::int64_t most =
        writes_directly() ? filters_ : kPatchFloats / patches_.band_positions();
    return even_step(filters_, std::min(most, ceil_div(filters_, parts)), kernels::kTileRows);
  }

  bool writes_directly() const { return down_.output_step == 1 && across_.output_step == 1; }

  void list_taps(const Band& band, std::vector<kernels::Tap>& taps) const {
    taps.clear();
    for (std::int64_t x = 0; x < patches_.column_taps(); ++x) {
      for (std::int64_t y = 0; y < patches_.row_taps(); ++y) {
        taps.push_back({.left = down_.weights[y] + across_.weights[x],
                        .right = x * patches_.line_stride() + patches_.offset(y, band)});
      }
    }
  }

  void compute(std::int64_t image, std::int64_t group, const Band& band, std::int64_t filter,
               std::int64_t filters, std::span<const kernels::Tap> taps) const {
    const Shape& shape = job_.output.shape();
    const std::int64_t plane = shape[2] * shape[3];
    const std::int64_t first_filter = group * filters_ + filter;
    float* const output = job_.output.data<float>() + (image * shape[1] + first_filter) * plane +
                          (down_.output_start + band.row * down_.output_step) * shape[3] +
                          across_.output_start + band.column * across_.output_step;
    const auto [lines, buffer] =
        scratch_arrays<float>(channel_step_ * patches_.channel_size(),
                              writes_directly() ? 0 : filters * band.positions());
    float* const sums = writes_directly() ? output : buffer;
    const std::int64_t sums_stride = writes_directly() ? plane : band.positions();

    for (std::int64_t channel = 0; channel < channels_; channel += channel_step_) {
      const std::int64_t channels = std::min(channel_step_, channels_ - channel);
      patches_.gather({job_.input, image, group * channels_ + channel}, channels, band, lines);
      kernels::Matrix<const float> weights = job_.weights.from(filter, channel);
      weights.data += group * job_.group_stride;
      kernels::multiply<float>(
          {.rows = filters,
           .columns = band.positions(),
           .depth = channels,
           .left = weights,
           .right = {lines, patches_.channel_size(), kernels::panel_width<float>()},
           .taps = taps,
           .row_bias = channel == 0 && job_.bias != nullptr ? job_.bias + first_filter : nullptr,
           .addend = channel > 0 ? sums : nullptr,
           .addend_stride = sums_stride,
           .output = sums,
           .output_stride = sums_stride});
    }
    if (writes_directly()) return;

    const float* sum = sums;
    for (std::int64_t f = 0; f < filters; ++f) {
      for (std::int64_t y = 0; y < band.rows; ++y) {
        float* row = output + f * plane + y * down_.output_step * shape[3];
        for (std::int64_t x = 0; x < band.columns; ++x) row[x * across_.output_step] = *sum++;
      }
    }
  }

  const Correlation& job_;
  const Axis& down_;
  const Axis& across_;
  std::int64_t channels_;  // Of a group, as are the filters.
  std::int64_t filters_;
  Patches patches_;
  std::int64_t channel_step_;
};

Axis forward_axis(const op::Window& window, std::size_t axis, std::int64_t positions,
                  std::int64_t weight_stride) {
  Axis result{.sweep = Sweep::of(window, axis, positions), .weights = {}};
  for (std::int64_t tap = 0; tap < window.kernel[axis]; ++tap) {
    result.weights.push_back(tap * weight_stride);
  }
  return result;
}

/// The outputs of a transposed convolution that lie a stride apart, from `phase` on, all meet the
/// same taps. So they are a correlation of stride 1, and no product with a gap's zero is made.
Axis transposed_axis(const op::ConvTranspose2d& conv, std::size_t axis, std::int64_t phase,
                     std::int64_t weight_stride) {
  const op::Window& window = conv.window;
  const std::int64_t stride = window.stride[axis];
  Axis result{.sweep = {ceil_div(conv.output_size[axis] - phase, stride), 1, {}},
              .weights = {},
              .output_start = phase,
              .output_step = stride};
  for (std::int64_t tap = window.kernel[axis] - 1; tap >= 0; --tap) {
    const std::int64_t reach = phase + window.padding[axis] - tap * window.dilation[axis];
    if (reach % stride != 0) continue;
    result.sweep.offsets.push_back(reach / stride);
    result.weights.push_back(tap * weight_stride);
  }
  return result;
}

/// Keeps the bias, if there is one, as adjacent values.
class Bias {
 public:
  Bias(Backend& backend, std::span<const View> inputs) {
    if (inputs.size() > 2) values_ = Temporary::contiguous(backend, inputs[2]);
  }
  const float* data() const { return values_ ? values_->data<float>() : nullptr; }

 private:
  std::optional<Temporary> values_;
};

}  // namespace

void conv2d(Backend& backend, const op::Conv2d& conv, std::span<const View> inputs,
            const View& output) {
  const View& weight = inputs[1];
  const Strides& strides = weight.strides();
  const Bias bias(backend, inputs);
  const Correlation correlation{.input = inputs[0],
                                .output = output,
                                .groups = conv.groups,
                                .weights = {weight.data<float>(), strides[0], strides[1]},
                                .group_stride = weight.shape()[0] / conv.groups * strides[0],
                                .bias = bias.data()};
  Correlator(correlation, forward_axis(conv.window, 0, output.shape()[2], strides[2]),
             forward_axis(conv.window, 1, output.shape()[3], strides[3]))
      .run();
}

void conv_transpose2d(Backend& backend, const op::ConvTranspose2d& conv,
                      std::span<const View> inputs, const View& output) {
  const View& weight = inputs[1];
  const Strides& strides = weight.strides();
  const Bias bias(backend, inputs);
  const Correlation correlation{.input = inputs[0],
                                .output = output,
                                .groups = conv.groups,
                                .weights = {weight.data<float>(), strides[1], strides[0]},
                                .group_stride = weight.shape()[0] / conv.groups * strides[0],
                                .bias = bias.data()};
  for (std::int64_t y = 0; y < std::min(conv.window.stride[0], conv.output_size[0]); ++y) {
    const Axis down = transposed_axis(conv, 0, y, strides[2]);
    for (std::int64_t x = 0; x < std::min(conv.window.stride[1], conv.output_size[1]); ++x) {
      Correlator(correlation, down, transposed_axis(conv, 1, x, strides[3])).run();
    }
  }
}

}  // namespace taper::cpu
