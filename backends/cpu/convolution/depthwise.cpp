#include "backends/cpu/convolution/depthwise.hpp"

#include <algorithm>
#include <numeric>

#include "backends/cpu/blocking.hpp"
#include "backends/cpu/scratch.hpp"
#include "kernels/matrix/depthwise.hpp"
#include "kernels/matrix/multiply.hpp"
#include "runtime/parallel.hpp"

namespace taper::cpu {
namespace {

using backend::View;
using kernels::kPlaneMargin;

// A plane is copied whole, with its padding above and below, and should stay in L2.
constexpr std::int64_t kLargestPlane = std::int64_t{128} << 10;
// Small planes are copied several at a time, which spreads the cost of setting up.
constexpr std::int64_t kGatheredFloats = 2048;

bool suits(const Sweep& down, const Sweep& across, const View& input) {
  return down.step == 1 && down.spacing == 1 && down.taps > 1 && across.step == 1 &&
         (down.positions + down.taps) * std::max(input.shape()[3], across.positions) <=
             kLargestPlane;
}

/// The padded planes of a few channels at a time.
class Planes {
 public:
  Planes(const Sweep& down, const Sweep& across, const View& input)
      : input_(input),
        patches_(down, {.positions = input.shape()[3]}, kLargestPlane),
        plane_{.input_columns = input.shape()[3],
               .rows = down.positions,
               .columns = across.positions,
               .row_taps = down.taps,
               .column_taps = across.taps,
               .first_column = across.first,
               .column_step = across.spacing},
        step_(even_step(input.shape()[1], kGatheredFloats / patches_.channel_size())) {}

  std::int64_t parts() const { return ceil_div(input_.shape()[1], step_); }
  Range channels(std::int64_t part) const { return part_of(input_.shape()[1], step_, part); }
  /// A multiply-add costs more here than in a matrix product.
  std::int64_t part_work() const { return 4 * step_ * positions() * taps(); }
  std::int64_t positions() const { return plane_.rows * plane_.columns; }
  std::int64_t taps() const { return plane_.row_taps * plane_.column_taps; }
  std::int64_t buffer_size() const { return kPlaneMargin + step_ * patches_.channel_size(); }

  void gather(std::int64_t image, Range channels, float* buffer) const {
    patches_.gather({input_, image, channels.first}, channels.count,
                    {.rows = plane_.rows, .columns = plane_.input_columns}, buffer + kPlaneMargin);
  }

  kernels::SlidingPlane gathered(const float* buffer, std::int64_t index) const {
    kernels::SlidingPlane plane = plane_;
    plane.input = buffer + kPlaneMargin + index * patches_.channel_size();
    return plane;
  }

 private:
  const View& input_;
  Patches patches_;
  kernels::SlidingPlane plane_;
  std::int64_t step_;
};

}  // namespace

bool suits_depthwise(const Correlation& job) {
  return job.channels() == 1 && job.filters() == 1 && job.down.output_step == 1 &&
         job.across.output_step == 1 && suits(job.down.sweep, job.across.sweep, job.input);
}

void correlate_depthwise(const Correlation& job) {
  const Planes planes(job.down.sweep, job.across.sweep, job.input);
  const std::int64_t parts = planes.parts();
  const auto filter = [&](std::int64_t begin, std::int64_t end) {
    const auto [buffer] = scratch_arrays<float>(planes.buffer_size());
    for (std::int64_t task = begin; task < end; ++task) {
      const std::int64_t image = task / parts;
      const Range channels = planes.channels(task % parts);
      planes.gather(image, channels, buffer);
      for (std::int64_t i = 0; i < channels.count; ++i) {
        const std::int64_t channel = channels.first + i;
        kernels::slide_filter(planes.gathered(buffer, i), job.taps(channel, 0, 0),
                              job.bias != nullptr ? job.bias[channel] : 0,
                              job.output_plane(image, channel).data);
      }
      job.finish(job.output_plane(image, channels.first).data, channels.count, planes.positions());
    }
  };
  runtime::parallel_for(job.images() * parts, kTaskWork / planes.part_work(), filter);
}

bool suits_depthwise(const op::Conv2dWeightGradient& conv, const View& input,
                     const View& gradient) {
  return input.shape()[1] == conv.groups && gradient.shape()[1] == conv.groups &&
         suits(Sweep::of(conv.window, 0, gradient.shape()[2]),
               Sweep::of(conv.window, 1, gradient.shape()[3]), input);
}

void depthwise_weight_gradient(const op::Conv2dWeightGradient& conv, const View& input,
                               const View& gradient, float* output) {
  const Sweep down = Sweep::of(conv.window, 0, gradient.shape()[2]);
  const Sweep across = Sweep::of(conv.window, 1, gradient.shape()[3]);
  const Planes planes(down, across, input);
  const std::int64_t images = input.shape()[0];
  const std::int64_t lanes = kernels::vector_width<float>();
  const auto differentiate = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t part = begin; part < end; ++part) {
      const Range channels = planes.channels(part);
      const std::int64_t weights = channels.count * planes.taps();
      const auto [buffer, copy, sums] = scratch_arrays<float>(
          planes.buffer_size(), channels.count * planes.positions(), weights * lanes);
      float* const totals = output + channels.first * planes.taps();
      std::fill_n(sums, weights * lanes, 0.0F);
      for (std::int64_t image = 0; image < images; ++image) {
        planes.gather(image, channels, buffer);
        const kernels::Matrix<const float> flat =
            flatten({gradient, image, channels.first}, channels.count,
                    {.rows = down.positions, .columns = across.positions}, copy);
        for (std::int64_t i = 0; i < channels.count; ++i) {
          kernels::add_filter_gradient(planes.gathered(buffer, i), flat.at(i, 0),
                                       sums + i * planes.taps() * lanes);
        }
      }
      for (std::int64_t i = 0; i < weights; ++i) {
        totals[i] = std::accumulate(sums + i * lanes, sums + (i + 1) * lanes, 0.0F);
      }
    }
  };
  runtime::parallel_for(planes.parts(), kTaskWork / (images * planes.part_work()), differentiate);
}

}  // namespace taper::cpu
