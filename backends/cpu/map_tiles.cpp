#include "backends/cpu/map_tiles.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory_resource>
#include <utility>
#include <vector>

#include "backends/cpu/arena.hpp"
#include "backends/cpu/walk.hpp"
#include "base/shape_math.hpp"
#include "kernels/tensor/copy.hpp"
#include "kernels/tensor/prefetch.hpp"
#include "runtime/parallel.hpp"

namespace taper::cpu {
namespace {

using backend::View;
using kernels::Block;

// Registers fit the first-level cache, as long as a tile is still worth a call for each step.
constexpr std::int64_t kRegisterBytes = 24576;
constexpr std::int64_t kSmallestTile = 256;
constexpr std::int64_t kLargestTile = 1024;
// A long program runs on a strip of a tile at a time, and its registers hold only that. The
// processor can then overlap one step with the next, and all of them with memory.
constexpr std::int64_t kStrip = 128;
constexpr std::int64_t kLongProgramTile = 4096;
constexpr std::int64_t kPrefetchBytes = 2048;
// A lone run of links makes strips of its own, so it is cut short only to prefetch.
constexpr std::int64_t kLoneRunStrip = 1024;
// With a transposed operand a tile grows to suit the second-level cache, since memory is slow
// unless it is read in long runs, and here they lie in both directions.
constexpr std::int64_t kTransposedGrowth = 32;
// Rows of this length are worked on where they lie; shorter ones are gathered several to a tile.
constexpr std::int64_t kLongRow = 256;

/// The output and then the inputs, cut into tiles that span the last two axes.
class Tiling {
 public:
  Tiling(const MapProgram& program, std::span<const View> inputs, const View& output,
         std::pmr::memory_resource& memory)
      : grid_(output.shape()), strides_(&memory) {
    strides_.reserve(inputs.size() + 1);
    strides_.push_back(output.strides());
    for (const View& input : inputs) strides_.push_back(input.strides());
    simplify_axes(grid_, strides_);
    if (grid_.rank() == 1) {
      grid_.insert(0, 1);
      for (Strides& strides : strides_) strides.insert(0, 0);
    }
    column_axis_ = grid_.rank() - 1;
    row_axis_ = column_axis_ - 1;
    const bool is_transposed = choose_row_axis();
    rows_ = grid_[row_axis_];
    columns_ = grid_[column_axis_];

    const auto bytes = static_cast<std::int64_t>(program.register_count() * program.widest());
    const std::int64_t elements =
        program.is_long() && !is_transposed
            ? kLongProgramTile
            : std::clamp(round_up(kRegisterBytes / bytes, 64), kSmallestTile, kLargestTile);
    if (is_transposed) {
      const std::int64_t area = elements * kTransposedGrowth;
      tile_columns_ = std::min(columns_, std::max(kLongRow, round_up(area / rows_, 16)));
      tile_rows_ = std::min(rows_, round_up(ceil_div(area, tile_columns_), 16));
    } else {
      tile_columns_ = std::min(columns_, elements);
      const bool has_one_row = columns_ >= kLongRow && !program.is_long();
      tile_rows_ = has_one_row ? 1 : std::min(rows_, elements / tile_columns_);
    }
    band_rows_ = goes_by_rows() ? 1 : std::min(tile_rows_, elements / tile_columns_);
    grid_[row_axis_] = ceil_div(rows_, tile_rows_);
    grid_[column_axis_] = ceil_div(columns_, tile_columns_);
  }

  const Shape& grid() const { return grid_; }
  std::int64_t tile_elements() const { return tile_rows_ * tile_columns_; }
  /// The steps run on this many rows of a tile at once.
  std::int64_t band_rows() const { return band_rows_; }
  bool goes_by_rows() const { return tile_columns_ >= kLongRow; }
  std::int64_t band_elements() const { return band_rows_ * tile_columns_; }
  /// Between the rows of a copied tile. Long ones get a gap, or a column would share a cache set.
  std::int64_t copy_stride(std::int64_t columns) const {
    return goes_by_rows() ? round_up(columns, 32) + 16 : columns;
  }
  std::int64_t copy_elements() const { return tile_rows_ * copy_stride(tile_columns_); }
  std::int64_t rows(const Odometer& tile) const {
    return std::min(tile_rows_, rows_ - tile[row_axis_] * tile_rows_);
  }
  std::int64_t columns(const Odometer& tile) const {
    return std::min(tile_columns_, columns_ - tile[column_axis_] * tile_columns_);
  }

  Block block(std::size_t operand, const View& view, const Odometer& tile) const {
    const Strides& strides = strides_[operand];
    std::int64_t offset = tile[row_axis_] * tile_rows_ * strides[row_axis_] +
                          tile[column_axis_] * tile_columns_ * strides[column_axis_];
    for (int axis = 0; axis < row_axis_; ++axis) offset += tile[axis] * strides[axis];
    return {address(view, offset), strides[row_axis_], strides[column_axis_]};
  }

 private:
  /// If an input has its neighbours along another axis than the output, makes that the row axis.
  bool choose_row_axis() {
    for (const Strides& strides : strides_) {
      if (std::abs(strides[column_axis_]) <= 1) continue;
      for (int axis = 0; axis < column_axis_; ++axis) {
        if (std::abs(strides[axis]) != 1) continue;
        std::swap(grid_[axis], grid_[row_axis_]);
        for (Strides& each : strides_) std::swap(each[axis], each[row_axis_]);
        return true;
      }
    }
    return false;
  }

  Shape grid_;
  std::pmr::vector<Strides> strides_;
  int row_axis_ = 0;
  int column_axis_ = 0;
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
  std::int64_t band_rows_ = 0;
  std::int64_t tile_rows_ = 0;
  std::int64_t tile_columns_ = 0;
};

/// A lone loop does its own prefetching, and a lone run of links is as plain a stream.
bool gains_by_prefetch(const MapProgram& program) {
  return program.steps().size() > 1 || (program.is_long() && kernels::streams_gain_by_prefetch());
}

/// One thread's registers, and the work of a tile.
class TileWorker {
 public:
  TileWorker(const MapProgram& program, const Tiling& tiling, std::size_t input_count,
             std::pmr::memory_resource& memory)
      : program_(program),
        tiling_(tiling),
        memory_(memory),
        prefetches_(gains_by_prefetch(program)),
        strip_(program.is_long()
                   ? std::min(prefetches_ ? kStrip : kLoneRunStrip, tiling.band_elements())
                   : tiling.band_elements()),
        places_(program.register_count(), &memory),
        inputs_(input_count, &memory),
        copies_(input_count, &memory) {
    for (std::size_t i = input_count; i < places_.size(); ++i) {
      places_[i] = allocate(strip_, program.widest());
    }
    for (const MapProgram::Constant& constant : program.constants()) {
      kernels::fill(constant.size, constant.value.bytes.data(), places_[constant.target], strip_);
    }
  }

  void run(const Odometer& tile, std::span<const View> inputs, const View& output) {
    rows_ = tiling_.rows(tile);
    columns_ = tiling_.columns(tile);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      // An input that is wider than any register is one that no step reads.
      if (size_of(inputs[i].dtype) > program_.widest()) continue;
      const Block block = tiling_.block(i + 1, inputs[i], tile);
      const std::int64_t size = element_size(inputs[i]);
      inputs_[i] = has_runs(block) ? in_place(block, size) : copied(copies_[i], block, size);
    }
    const Block target = tiling_.block(0, output, tile);
    const Stream result = in_place(target, element_size(output));
    for (std::int64_t row = 0; row < rows_; row += tiling_.band_rows()) {
      const std::int64_t rows = std::min(tiling_.band_rows(), rows_ - row);
      if (has_runs(target) && !program_.steps().empty()) {
        compute(row, rows * columns_, result);
      } else {
        compute_and_copy(row, rows, result, target);
      }
    }
  }

 private:
  /// Where a register lies that moves through the tile, strip by strip.
  struct Stream {
    std::byte* data = nullptr;
    std::int64_t element_bytes = 0;
    std::int64_t row_bytes = 0;
    std::int64_t prefetch_bytes = 0;  ///< How far ahead; 0 for not at all.
  };

  /// An input's tile, and where it came from: a broadcast input is often still there.
  struct Copy {
    std::byte* data = nullptr;
    const void* source = nullptr;
    std::int64_t rows = 0;
    std::int64_t columns = 0;
  };

  std::byte* allocate(std::int64_t count, std::size_t size) {
    return static_cast<std::byte*>(memory_.allocate(static_cast<std::size_t>(count) * size, 64));
  }

  /// Whether the steps can work on the block where it lies.
  bool has_runs(const Block& block) const {
    return block.column_stride == 1 &&
           (rows_ == 1 || tiling_.goes_by_rows() || block.row_stride == columns_);
  }

  /// What follows a row in memory may be another's work.
  Stream in_place(const Block& block, std::int64_t size) const {
    Stream stream{static_cast<std::byte*>(block.data), size, block.row_stride * size};
    if (!prefetches_) return stream;
    const bool has_several_rows = tiling_.goes_by_rows() && rows_ > 1;
    stream.prefetch_bytes = has_several_rows ? stream.row_bytes : kPrefetchBytes;
    return stream;
  }

  Stream copied(Copy& copy, const Block& source, std::int64_t size) {
    // Where a row repeats one element, one strip serves for all of it.
    const bool stands_still = source.column_stride == 0 && (tiling_.goes_by_rows() || rows_ == 1);
    const std::int64_t columns = stands_still ? std::min(columns_, strip_) : columns_;
    const std::int64_t stride = tiling_.copy_stride(columns);
    if (copy.data == nullptr) copy.data = allocate(tiling_.copy_elements(), size);
    if (copy.source != source.data || copy.rows != rows_ || copy.columns != columns) {
      kernels::copy_block(size, source, {copy.data, stride, 1}, rows_, columns);
      copy = {copy.data, source.data, rows_, columns};
    }
    return {copy.data, stands_still ? 0 : size, stride * size};
  }

  /// The strip that starts at this element of a row.
  static std::byte* enter(const Stream& stream, std::int64_t row, std::int64_t at) {
    std::byte* strip = stream.data + row * stream.row_bytes + at * stream.element_bytes;
    if (stream.prefetch_bytes == 0) return strip;
    for (std::int64_t line = 0; line < kStrip * stream.element_bytes; line += 64) {
      __builtin_prefetch(strip + stream.prefetch_bytes + line);
    }
    return strip;
  }

  void run_steps(std::int64_t count) const {
    for (const MapProgram::Step& step : program_.steps()) {
      if (step.loop == nullptr) {
        chain_(step.links, places_.data(), count);
        continue;
      }
      const auto [first, second, third] = step.operands;
      const std::array<const void*, 3> operands = {places_[first], places_[second], places_[third]};
      step.loop(operands.data(), places_[step.result], count);
    }
  }

  void compute(std::int64_t row, std::int64_t count, const Stream& result) {
    for (std::int64_t at = 0; at < count; at += strip_) {
      for (std::size_t i = 0; i < inputs_.size(); ++i) places_[i] = enter(inputs_[i], row, at);
      places_[program_.result()] = enter(result, row, at);
      run_steps(std::min(strip_, count - at));
    }
  }

  /// For a target that does not lie in runs, and for a result that is an input or a constant.
  void compute_and_copy(std::int64_t row, std::int64_t rows, const Stream& output, Block target) {
    const auto size = static_cast<std::size_t>(output.element_bytes);
    std::byte* result = places_[program_.result()];
    if (!program_.steps().empty()) {
      if (band_ == nullptr) band_ = allocate(tiling_.band_elements(), size);
      result = band_;
      compute(row, rows * columns_, {result, output.element_bytes});
    } else if (std::cmp_less(program_.result(), inputs_.size())) {
      result = enter(inputs_[program_.result()], row, 0);
    }
    target.data = output.data + row * output.row_bytes;
    if (result == target.data) return;
    if (has_runs(target)) {
      std::memcpy(target.data, result, static_cast<std::size_t>(rows * columns_) * size);
    } else {
      kernels::copy_block(size, {result, columns_, 1}, target, rows, columns_);
    }
  }

  const MapProgram& program_;
  const Tiling& tiling_;
  std::pmr::memory_resource& memory_;
  kernels::ChainLoop chain_ = program_.is_long() ? kernels::chain_loop() : nullptr;
  bool prefetches_;
  std::int64_t strip_;
  std::byte* band_ = nullptr;
  std::pmr::vector<std::byte*> places_;
  std::pmr::vector<Stream> inputs_;
  std::pmr::vector<Copy> copies_;
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
};

}  // namespace

void map_in_tiles(const MapProgram& program, std::span<const View> inputs, const View& output) {
  Arena<1024> plan;
  const Tiling tiling(program, inputs, output, plan.memory);
  const auto steps = static_cast<std::int64_t>(program.cost());
  const auto run_tiles = [&](std::int64_t begin, std::int64_t end) {
    Arena<std::size_t{50} * 1024> registers;
    TileWorker worker(program, tiling, inputs.size(), registers.memory);
    Odometer tile(tiling.grid(), begin);
    for (std::int64_t i = begin; i < end; ++i, tile.advance()) worker.run(tile, inputs, output);
    if (program.stores_past_caches()) kernels::finish_distant_stores();
  };
  runtime::parallel_for(tiling.grid().numel(), kGrain / (tiling.tile_elements() * steps),
                        run_tiles);
}

}  // namespace taper::cpu
