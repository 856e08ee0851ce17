#include "backends/cpu/map_tiles.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory_resource>
#include <utility>
#include <vector>

#include "backends/cpu/map_program.hpp"
#include "backends/cpu/walk.hpp"
#include "base/shape_math.hpp"
#include "kernels/tensor/copy.hpp"
#include "runtime/parallel.hpp"

namespace taper::cpu {
namespace {

using backend::View;
using kernels::Block;

// Registers fit the first-level cache, as long as a tile is still worth a call for each step.
constexpr std::int64_t kRegisterBytes = 24576;
constexpr std::int64_t kSmallestTile = 256;
constexpr std::int64_t kLargestTile = 1024;
// With a transposed operand a tile grows to suit the second-level cache, since memory is slow
// unless it is read in long runs, and here they lie in both directions.
constexpr std::int64_t kTransposedGrowth = 32;
// Rows of this length are worked on where they lie; shorter ones are gathered several to a tile.
constexpr std::int64_t kLongRow = 256;

/// Memory from the stack, and beyond that from the heap.
template <std::size_t kBytes>
struct Arena {
  alignas(64) std::byte bytes[kBytes];
  std::pmr::monotonic_buffer_resource memory{bytes, kBytes};
};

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
        std::clamp(round_up(kRegisterBytes / bytes, 64), kSmallestTile, kLargestTile);
    if (is_transposed) {
      const std::int64_t area = elements * kTransposedGrowth;
      tile_columns_ = std::min(columns_, std::max(kLongRow, round_up(area / rows_, 16)));
      tile_rows_ = std::min(rows_, round_up(ceil_div(area, tile_columns_), 16));
    } else {
      tile_columns_ = std::min(columns_, elements);
      tile_rows_ = columns_ >= kLongRow ? 1 : std::min(rows_, elements / tile_columns_);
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

/// One thread's registers, and the work of a tile.
class TileWorker {
 public:
  TileWorker(const MapProgram& program, const Tiling& tiling, std::size_t input_count,
             std::pmr::memory_resource& memory)
      : program_(program),
        tiling_(tiling),
        memory_(memory),
        registers_(program.register_count(), &memory),
        copies_(input_count, &memory) {
    for (std::size_t i = input_count; i < registers_.size(); ++i) {
      registers_[i].data = allocate(tiling.band_elements(), program.widest());
    }
    for (const MapProgram::Constant& constant : program.constants()) {
      kernels::fill(constant.size, constant.value.bytes.data(), registers_[constant.target].data,
                    tiling.band_elements());
    }
  }

  void run(const Odometer& tile, std::span<const View> inputs, const View& output) {
    rows_ = tiling_.rows(tile);
    columns_ = tiling_.columns(tile);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      // An input that is wider than any register is one that no step reads.
      const std::size_t size = size_of(inputs[i].dtype);
      if (size > program_.widest()) continue;
      Block block = tiling_.block(i + 1, inputs[i], tile);
      if (!has_runs(block)) block = copied(copies_[i], size, block);
      registers_[i] = {static_cast<std::byte*>(block.data),
                       block.row_stride * element_size(inputs[i])};
    }
    const Block target = tiling_.block(0, output, tile);
    const std::int64_t row_bytes = target.row_stride * element_size(output);
    for (std::int64_t row = 0; row < rows_; row += tiling_.band_rows()) {
      Block band = target;
      band.data = static_cast<std::byte*>(target.data) + row * row_bytes;
      compute(row, std::min(tiling_.band_rows(), rows_ - row), size_of(output.dtype), band);
    }
  }

 private:
  struct Register {
    std::byte* data = nullptr;
    std::int64_t row_bytes = 0;  ///< Zero for all but inputs.
  };

  /// An input's tile, and where it came from: a broadcast input is often still there.
  struct Copy {
    void* data = nullptr;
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

  Block copied(Copy& copy, std::size_t size, const Block& source) {
    if (copy.data == nullptr) copy.data = allocate(tiling_.copy_elements(), size);
    const Block target{copy.data, tiling_.copy_stride(columns_), 1};
    if (copy.source != source.data || copy.rows != rows_ || copy.columns != columns_) {
      kernels::copy_block(size, source, target, rows_, columns_);
      copy = {copy.data, source.data, rows_, columns_};
    }
    return target;
  }

  void compute(std::int64_t row, std::int64_t rows, std::size_t size, const Block& target) const {
    const auto place = [&](int i) { return registers_[i].data + row * registers_[i].row_bytes; };
    const std::int64_t count = rows * columns_;
    for (const MapProgram::Step& step : program_.steps()) {
      const auto [first, second, third] = step.operands;
      const std::array<const void*, 3> operands = {place(first), place(second), place(third)};
      if (&step == &program_.steps().back() && has_runs(target)) {
        return step.loop(operands.data(), target.data, count);
      }
      step.loop(operands.data(), place(step.result), count);
    }
    void* result = place(program_.result());
    if (result == target.data) return;
    if (has_runs(target)) {
      std::memcpy(target.data, result, static_cast<std::size_t>(count) * size);
    } else {
      kernels::copy_block(size, {result, columns_, 1}, target, rows, columns_);
    }
  }

  const MapProgram& program_;
  const Tiling& tiling_;
  std::pmr::memory_resource& memory_;
  std::pmr::vector<Register> registers_;
  std::pmr::vector<Copy> copies_;
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
};

}  // namespace

void map_in_tiles(backend::Expr expr, std::span<const View> inputs, const View& output) {
  Arena<4096> plan;
  const MapProgram program(expr, inputs.size(), plan.memory);
  const Tiling tiling(program, inputs, output, plan.memory);
  const auto steps = static_cast<std::int64_t>(std::max<std::size_t>(program.steps().size(), 1));
  const auto run_tiles = [&](std::int64_t begin, std::int64_t end) {
    Arena<std::size_t{50} * 1024> registers;
    TileWorker worker(program, tiling, inputs.size(), registers.memory);
    Odometer tile(tiling.grid(), begin);
    for (std::int64_t i = begin; i < end; ++i, tile.advance()) worker.run(tile, inputs, output);
  };
  runtime::parallel_for(tiling.grid().numel(), kGrain / (tiling.tile_elements() * steps),
                        run_tiles);
}

}  // namespace taper::cpu
