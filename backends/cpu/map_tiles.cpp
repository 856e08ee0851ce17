#include "backends/cpu/map_tiles.hpp"

#include <algorithm>
#include <cstdlib>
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
using kernels::Stores;

// Registers fit the first-level cache, as long as a tile is still worth a call for each step.
constexpr std::int64_t kRegisterBytes = 24576;
constexpr std::int64_t kSmallestTile = 256;
constexpr std::int64_t kLargestTile = 1024;
// Across a transposed operand a tile is a square, which uses whole lines in both directions.
constexpr std::int64_t kSquareSide = 64;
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
    std::int64_t elements =
        std::clamp(round_up(kRegisterBytes / bytes, 64), kSmallestTile, kLargestTile);
    if (is_transposed) {
      elements *= kSquareSide * kSquareSide / kLargestTile;
      tile_columns_ =
          std::min(columns_, rows_ < kSquareSide ? round_up(elements / rows_, 16) : kSquareSide);
      tile_rows_ = std::min(rows_, round_up(ceil_div(elements, tile_columns_), 16));
    } else {
      tile_columns_ = std::min(columns_, elements);
      tile_rows_ = columns_ >= kLongRow ? 1 : std::min(rows_, elements / tile_columns_);
    }
    grid_[row_axis_] = ceil_div(rows_, tile_rows_);
    grid_[column_axis_] = ceil_div(columns_, tile_columns_);
  }

  const Shape& grid() const { return grid_; }
  std::int64_t tile_elements() const { return tile_rows_ * tile_columns_; }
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
  std::int64_t tile_rows_ = 0;
  std::int64_t tile_columns_ = 0;
};

/// One thread's registers, and the work of a tile.
class TileWorker {
 public:
  TileWorker(const MapProgram& program, const Tiling& tiling, std::pmr::memory_resource& memory)
      : program_(program), tiling_(tiling), registers_(program.register_count(), &memory) {
    const std::int64_t bytes = tiling.tile_elements() * static_cast<std::int64_t>(program.widest());
    for (Register& each : registers_) each.data = each.storage = memory.allocate(bytes, 64);
    for (const MapProgram::Constant& constant : program.constants()) {
      kernels::fill(constant.size, constant.value.bytes.data(), registers_[constant.target].storage,
                    tiling.tile_elements());
    }
  }

  void run(const Odometer& tile, std::span<const View> inputs, const View& output, Stores stores) {
    rows_ = tiling_.rows(tile);
    columns_ = tiling_.columns(tile);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      // An input that is wider than any register is one that no step reads.
      const std::size_t size = size_of(inputs[i].dtype);
      if (size <= program_.widest())
        load(registers_[i], size, tiling_.block(i + 1, inputs[i], tile));
    }
    const Block target = tiling_.block(0, output, tile);
    for (const MapProgram::Step& step : program_.steps()) {
      const auto [first, second, third] = step.operands;
      const std::array<const void*, 3> operands = {registers_[first].data, registers_[second].data,
                                                   registers_[third].data};
      if (&step == &program_.steps().back() && is_dense(target)) {
        return step.loop(operands.data(), target.data, rows_ * columns_, stores);
      }
      step.loop(operands.data(), registers_[step.result].data, rows_ * columns_, Stores::cached);
    }
    void* result = registers_[program_.result()].data;
    if (result == target.data) return;
    const std::size_t size = size_of(output.dtype);
    if (is_dense(target)) {
      kernels::copy_bytes(result, target.data, rows_ * columns_ * element_size(output), stores);
    } else {
      kernels::copy_block(size, {result, columns_, 1}, target, rows_, columns_, stores);
    }
  }

 private:
  struct Register {
    void* data = nullptr;  ///< The storage, or an input's own memory.
    void* storage = nullptr;
    /// What was last copied to the storage: a broadcast input is often still there.
    const void* source = nullptr;
    std::int64_t rows = 0;
    std::int64_t columns = 0;
  };

  bool is_dense(const Block& block) const {
    return block.column_stride == 1 && (rows_ == 1 || block.row_stride == columns_);
  }

  void load(Register& input, std::size_t size, const Block& block) const {
    if (is_dense(block)) {
      input.data = block.data;
    } else if (input.source == block.data && input.rows == rows_ && input.columns == columns_) {
      input.data = input.storage;
    } else {
      kernels::copy_block(size, block, {input.storage, columns_, 1}, rows_, columns_);
      input = {input.storage, input.storage, block.data, rows_, columns_};
    }
  }

  const MapProgram& program_;
  const Tiling& tiling_;
  std::pmr::vector<Register> registers_;
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
};

}  // namespace

void map_in_tiles(backend::Expr expr, std::span<const View> inputs, const View& output) {
  Arena<4096> plan;
  const MapProgram program(expr, inputs.size(), plan.memory);
  const Tiling tiling(program, inputs, output, plan.memory);
  const Stores stores = stores_for(output.shape().numel() * element_size(output));
  const auto steps = static_cast<std::int64_t>(std::max<std::size_t>(program.steps().size(), 1));
  const auto run_tiles = [&](std::int64_t begin, std::int64_t end) {
    Arena<std::size_t{50} * 1024> registers;
    TileWorker worker(program, tiling, registers.memory);
    Odometer tile(tiling.grid(), begin);
    for (std::int64_t i = begin; i < end; ++i, tile.advance())
      worker.run(tile, inputs, output, stores);
    finish(stores);
  };
  runtime::parallel_for(tiling.grid().numel(), kGrain / (tiling.tile_elements() * steps),
                        run_tiles);
}

}  // namespace taper::cpu
