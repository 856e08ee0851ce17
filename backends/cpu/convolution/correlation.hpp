#pragma once

#include <cstdint>
#include <numeric>

#include "backends/cpu/convolution/patches.hpp"
#include "backends/cpu/epilogue.hpp"
#include "kernels/matrix/matrix.hpp"
#include "taper/backend.hpp"

namespace taper::cpu {

/// One axis of a correlation.
struct CorrelationAxis {
  Sweep sweep;
  std::int64_t first_weight = 0;  ///< Tap t lies at first_weight + t * weight_step in its filter.
  std::int64_t weight_step = 0;
  std::int64_t first_output = 0;  ///< Position i is written at first_output + i * output_step.
  std::int64_t output_step = 1;

  /// Whether windows, their taps and their outputs all lie side by side.
  bool is_dense() const { return sweep.step == 1 && sweep.spacing == 1 && output_step == 1; }
};

/// A convolution, or one phase of a transposed one: each filter of a group sums over the group's
/// channels and over the taps of both axes.
struct Correlation {
  const backend::View& input;
  const backend::View& output;
  std::int64_t groups = 1;
  kernels::Matrix<const float> weights;  ///< The first group's filters by its channels.
  std::int64_t group_stride = 0;
  const float* bias = nullptr;  ///< For every output channel, adjacent; or null.
  CorrelationAxis down;
  CorrelationAxis across;
  const Epilogue* epilogue = nullptr;  ///< Only where the outputs lie side by side.

  std::int64_t images() const { return input.shape()[0]; }
  /// In one group.
  std::int64_t channels() const { return input.shape()[1] / groups; }
  std::int64_t filters() const { return output.shape()[1] / groups; }

  /// [row taps, column taps] of one filter on one channel, both counted within the group.
  kernels::Matrix<const float> taps(std::int64_t group, std::int64_t filter,
                                    std::int64_t channel) const {
    return {weights.at(filter, channel) + group * group_stride + down.first_weight +
                across.first_weight,
            down.weight_step, across.weight_step};
  }

  /// By position, for one of all the output's channels.
  kernels::Matrix<float> output_plane(std::int64_t image, std::int64_t channel) const {
    const Shape& shape = output.shape();
    const std::int64_t row = (image * shape[1] + channel) * shape[2] + down.first_output;
    return {output.data<float>() + row * shape[3] + across.first_output,
            down.output_step * shape[3], across.output_step};
  }

  /// To be called once for each run of positions, of consecutive channels, that has its sums.
  void finish(const float* first, std::int64_t planes, std::int64_t positions) const {
    if (epilogue != nullptr) epilogue->apply(first, planes, positions);
  }
};

/// Into how many parts to cut the filters, so that the threads can share `bands` evenly. Each part
/// gathers its patches again, so this is 1 unless the bands are few.
inline std::int64_t filter_parts(std::int64_t bands) {
  const std::int64_t threads = num_threads();
  return bands >= 4 * threads ? 1 : threads / std::gcd(threads, bands);
}

/// The general method: matrix products of the filters and the gathered patches.
void correlate_by_products(const Correlation& job);

}  // namespace taper::cpu
