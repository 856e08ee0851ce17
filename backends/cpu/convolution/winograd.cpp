#include "backends/cpu/convolution/winograd.hpp"

#include <algorithm>
#include <atomic>

#include "backends/cpu/blocking.hpp"
#include "backends/cpu/scratch.hpp"
#include "backends/cpu/temporary.hpp"
#include "kernels/matrix/multiply.hpp"
#include "kernels/matrix/pack.hpp"
#include "kernels/matrix/winograd.hpp"
#include "runtime/parallel.hpp"

namespace taper::cpu {
namespace {

using kernels::kWinogradTerms;

// With fewer channels, filters or tiles, the transforms cost what the products save.
constexpr std::int64_t kFewestChannels = 32;
constexpr std::int64_t kFewestImageTiles = 32;
constexpr std::int64_t kFewestTiles = 128;
// These three bound a thread's scratch, which for 64 channels stays in L2.
constexpr std::int64_t kMostChannels = 256;
constexpr std::int64_t kBandTiles = 128;
constexpr std::int64_t kFilterBlock = 66;
constexpr std::int64_t kGatheredChannels = 4;

/// The 4 x 4 patches under the output's 2 x 2 tiles.
Sweep tile_sweep(const Sweep& sweep) {
  return {.positions = ceil_div(sweep.positions, 2), .step = 2, .taps = 4, .first = sweep.first};
}

class Winograd {
 public:
  Winograd(backend::Backend& backend, const Correlation& job)
      : job_(job),
        channels_(job.channels()),
        filters_(job.filters()),
        patches_(tile_sweep(job.down.sweep), tile_sweep(job.across.sweep), kBandTiles),
        channel_room_(round_up(channels_, kLineFloats)),
        filter_size_(spread_stride(kWinogradTerms * channel_room_)),
        filter_terms_(backend, DType::f32, {job.groups * filters_, filter_size_}) {}

  bool run() const {
    runtime::parallel_for(job_.groups * filters_, kTaskWork / (16 * filter_size_),
                          [&](auto begin, auto end) { transform_filters(begin, end); });

    const std::int64_t bands = job_.images() * job_.groups * patches_.band_count();
    const std::int64_t step =
        even_step(filters_, ceil_div(filters_, filter_parts(bands)), kernels::kTileRows);
    const std::int64_t parts = ceil_div(filters_, step);
    std::atomic<bool> is_finite = true;
    runtime::parallel_for(bands * parts, 1, [&](auto begin, auto end) {
      for (std::int64_t task = begin; task < end && is_finite; ++task) {
        const std::int64_t image_group = task / parts / patches_.band_count();
        if (!compute(image_group / job_.groups, image_group % job_.groups,
                     patches_.band(task / parts % patches_.band_count()),
                     part_of(filters_, step, task % parts))) {
          is_finite = false;
        }
      }
    });
    return is_finite;
  }

 private:
  /// Leaves each filter as [terms, channels].
  void transform_filters(std::int64_t begin, std::int64_t end) const {
    const auto [taps] = scratch_arrays<float>(9 * channel_room_);
    std::fill_n(taps, 9 * channel_room_, 0.0F);
    for (std::int64_t filter = begin; filter < end; ++filter) {
      const kernels::Matrix<const float> first = job_.taps(filter / filters_, filter % filters_, 0);
      for (std::int64_t y = 0; y < 3; ++y) {
        kernels::copy_matrix<float>(
            {first.at(y, 0), first.column_stride, job_.weights.column_stride}, 3, channels_,
            taps + 3 * y * channel_room_, channel_room_);
      }
      kernels::filters_to_terms(taps, channel_room_, channels_,
                                filter_terms_.data<float>() + filter * filter_size_, channel_room_);
    }
  }

  bool compute(std::int64_t image, std::int64_t group, const Band& band, Range filters) const {
    const std::int64_t tiles = round_up(band.positions(), kernels::vector_width<float>());
    const std::int64_t block = even_step(filters.count, kFilterBlock, kernels::kTileRows);
    // For each term, the inputs are [channels, tiles] and the products [filters, tiles].
    const std::int64_t input_stride = spread_stride(channels_ * tiles);
    const std::int64_t product_stride = spread_stride(block * tiles);
    const auto [lines, inputs, products, upper, lower] = scratch_arrays<float>(
        kGatheredChannels * patches_.channel_size(), kWinogradTerms * input_stride,
        kWinogradTerms * product_stride, 2 * tiles, 2 * tiles);

    const std::array offsets{patches_.offset(0, band), patches_.offset(1, band),
                             patches_.offset(2, band), patches_.offset(3, band)};
    for (std::int64_t c = 0; c < channels_; ++c) {
      if (c % kGatheredChannels == 0) {
        patches_.gather({job_.input, image, group * channels_ + c},
                        std::min(kGatheredChannels, channels_ - c), band, lines);
      }
      kernels::patches_to_terms(lines + c % kGatheredChannels * patches_.channel_size(), offsets,
                                patches_.line_stride(), tiles, inputs + c * tiles, input_stride);
    }

    for (std::int64_t done = 0; done < filters.count; done += block) {
      const std::int64_t first = group * filters_ + filters.first + done;
      const std::int64_t count = std::min(block, filters.count - done);
      const float* filter_terms = filter_terms_.data<float>() + first * filter_size_;
      for (std::int64_t term = 0; term < kWinogradTerms; ++term) {
        kernels::multiply<float>(
            {.rows = count,
             .columns = tiles,
             .depth = channels_,
             .left = {filter_terms + term * channel_room_, filter_size_},
             .right = {inputs + term * input_stride, tiles, kernels::panel_width<float>()},
             .output = products + term * product_stride,
             .output_stride = tiles});
      }
      for (std::int64_t f = 0; f < count; ++f) {
        const float bias = job_.bias != nullptr ? job_.bias[first + f] : 0;
        if (!kernels::terms_to_tiles(products + f * tiles, product_stride, tiles, bias, upper,
                                     lower)) {
          return false;
        }
        const kernels::Matrix<float> plane = job_.output_plane(image, first + f);
        store_rows(upper, 0, band, plane);
        store_rows(lower, 1, band, plane);
      }
      finish(band, job_.output_plane(image, first), count);
    }
    return true;
  }

  /// Row `half` of each tile. Where a side of the plane is odd, the last tiles hang over it.
  void store_rows(const float* values, std::int64_t half, const Band& band,
                  kernels::Matrix<float> plane) const {
    const std::int64_t top = 2 * band.row + half;
    const std::int64_t left = 2 * band.column;
    const std::int64_t rows = std::min(band.rows, ceil_div(job_.down.sweep.positions - top, 2));
    if (rows == 0) return;
    kernels::copy_matrix<float>({values, 2 * band.columns}, rows,
                                std::min(2 * band.columns, job_.across.sweep.positions - left),
                                plane.at(top, left), 2 * plane.row_stride);
  }

  /// The outputs under a band are one run if it has whole rows, and otherwise one for each row.
  void finish(const Band& band, kernels::Matrix<float> first, std::int64_t planes) const {
    const std::int64_t top = 2 * band.row;
    const std::int64_t left = 2 * band.column;
    const std::int64_t rows = std::min(2 * band.rows, job_.down.sweep.positions - top);
    const std::int64_t columns = std::min(2 * band.columns, job_.across.sweep.positions - left);
    if (columns == first.row_stride) return job_.finish(first.at(top, 0), planes, rows * columns);
    for (std::int64_t y = 0; y < rows; ++y) job_.finish(first.at(top + y, left), planes, columns);
  }

  const Correlation& job_;
  std::int64_t channels_;
  std::int64_t filters_;
  Patches patches_;
  std::int64_t channel_room_;
  std::int64_t filter_size_;
  Temporary filter_terms_;
};

}  // namespace

bool suits_winograd(const Correlation& job) {
  return job.down.is_dense() && job.across.is_dense() && job.down.sweep.taps == 3 &&
         job.across.sweep.taps == 3 && job.channels() <= kMostChannels;
}

bool winograd_pays(const Correlation& job) {
  const std::int64_t tiles = job.down.sweep.positions * job.across.sweep.positions / 4;
  return suits_winograd(job) && std::min(job.channels(), job.filters()) >= kFewestChannels &&
         tiles >= kFewestImageTiles && job.images() * tiles >= kFewestTiles;
}

bool try_winograd(backend::Backend& backend, const Correlation& job) {
  return Winograd(backend, job).run();
}

}  // namespace taper::cpu
