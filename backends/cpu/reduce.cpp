#include "backends/cpu/reduce.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "backends/cpu/lines.hpp"
#include "backends/cpu/temporary.hpp"
#include "backends/cpu/walk.hpp"
#include "base/shape_math.hpp"
#include "kernels/tensor/copy.hpp"
#include "kernels/tensor/fold.hpp"
#include "kernels/tensor/map.hpp"
#include "runtime/parallel.hpp"

namespace taper::cpu {
namespace {

using backend::ReduceOp;
using backend::View;
using kernels::FoldOp;

// The most outputs that a task makes, and the most elements that it copies or casts at a time.
constexpr std::int64_t kTile = kernels::kMaxFoldColumns;
// A run shorter than this wastes most of a vector.
constexpr std::int64_t kShortRun = 8;
// With fewer tasks than this, each reduction is split into parts as well.
constexpr std::int64_t kEnoughTasks = 32;

/// The axes that are kept, or those that are reduced, with the innermost one cut into pieces.
class AxisGroup {
 public:
  AxisGroup(const Shape& shape, const View& input, const View& output)
      : pieces_(shape), strides_{input.strides(), output.strides()} {
    simplify_axes(pieces_, strides_);
    last_ = pieces_.rank() - 1;
    length_ = pieces_[last_];
  }

  std::int64_t length() const { return length_; }
  std::int64_t step(std::size_t operand) const { return strides_[operand][last_]; }

  void cut(std::int64_t longest) {
    piece_ = std::clamp<std::int64_t>(longest, 1, length_);
    pieces_[last_] = ceil_div(length_, piece_);
  }

  const Shape& pieces() const { return pieces_; }
  std::int64_t longest() const { return piece_; }
  std::int64_t count(const Odometer& at) const {
    return std::min(piece_, length_ - at[last_] * piece_);
  }
  std::int64_t offset(std::size_t operand, const Odometer& at) const {
    return at.offset(strides_[operand]) + at[last_] * (piece_ - 1) * step(operand);
  }

 private:
  Shape pieces_;
  std::array<Strides, 2> strides_;
  int last_ = 0;
  std::int64_t length_ = 0;
  std::int64_t piece_ = 1;
};

Shape reduced_sizes(Shape input, const Shape& output) {
  for (int axis = 0; axis < input.rank(); ++axis) input[axis] /= output[axis];
  return input;
}

/// A task makes one piece of the kept axes. It folds a block of the input for each piece of the
/// reduced ones, with vectors that run along whichever of the two suits the memory.
class Reduction {
 public:
  Reduction(FoldOp op, const View& input, const View& output)
      : input_(input),
        fold_(kernels::find_fold(op, input.dtype)),
        kept_(output.shape(), input, output),
        // The output's strides would keep these axes from joining.
        reduced_(reduced_sizes(input.shape(), output.shape()), input, input) {
    if (std::min(kept_.length(), reduced_.length()) < kShortRun) {
      runs_along_ = reduced_.length() >= kept_.length();
    } else {
      runs_along_ = kept_.step(0) == 0 ||
                    (reduced_.step(0) != 0 && std::abs(reduced_.step(0)) < std::abs(kept_.step(0)));
    }
    is_direct_ = input.dtype == fold_.element && (runs_along_ ? reduced_ : kept_).step(0) == 1;
    const std::int64_t block = is_direct_ ? kGrain : kTile;
    if (runs_along_) {
      reduced_.cut(is_direct_ ? block : block / std::min(kept_.length(), kShortRun));
      kept_.cut(std::min(kTile, block / reduced_.longest()));
    } else {
      kept_.cut(is_direct_ ? kTile : kTile / std::min(reduced_.length(), kShortRun));
      reduced_.cut(is_direct_ ? round_up(block / kept_.longest(), 64) : block / kept_.longest());
    }
  }

  DType total_dtype() const { return fold_.total; }

  /// Into how many parts each reduction should be split to give the threads enough to share.
  std::int64_t parts() const {
    const std::int64_t pieces = reduced_.pieces().numel();
    const std::int64_t grains = pieces * reduced_.longest() * kept_.longest() / kGrain;
    return std::max<std::int64_t>(
        1, std::min({pieces, grains, kEnoughTasks / kept_.pieces().numel()}));
  }

  /// Writes each part's results in the output's layout, `part_stride` after those of the last.
  void run(const View& target, std::int64_t parts, std::int64_t part_stride) const {
    const std::int64_t tasks = kept_.pieces().numel();
    const std::int64_t pieces = reduced_.pieces().numel();
    const std::int64_t cost = pieces / parts * reduced_.longest() * kept_.longest();
    const kernels::MapLoop narrow = kernels::cast_loop(fold_.total, target.dtype);
    runtime::parallel_for(parts * tasks, kGrain / cost, [&](std::int64_t begin, std::int64_t end) {
      Tile totals;
      Tile results;
      for (std::int64_t task = begin; task < end; ++task) {
        const std::int64_t part = task / tasks;
        const Odometer kept(kept_.pieces(), task % tasks);
        const std::int64_t count = kept_.count(kept);
        fold_.reset(totals.bytes, count);
        accumulate(kept, pieces * part / parts, pieces * (part + 1) / parts, totals);
        convert(narrow, totals.bytes, results, count);
        void* place = address(target, part * part_stride + kept_.offset(1, kept));
        kernels::copy_block(size_of(target.dtype), {results.bytes, 0, 1}, {place, 0, kept_.step(1)},
                            1, count);
      }
    });
  }

 private:
  struct Tile {
    alignas(64) std::byte bytes[kTile * sizeof(double)];
  };

  static void convert(kernels::MapLoop cast, const void* source, Tile& target, std::int64_t count) {
    cast(&source, target.bytes, count);
  }

  void accumulate(const Odometer& kept, std::int64_t begin, std::int64_t end, Tile& totals) const {
    Tile copied;
    Tile widened;
    const std::int64_t first = kept_.offset(0, kept);
    Odometer reduced(reduced_.pieces(), begin);
    for (std::int64_t piece = begin; piece < end; ++piece, reduced.advance()) {
      kernels::Block block{address(input_, first + reduced_.offset(0, reduced)), kept_.step(0),
                           reduced_.step(0)};
      std::int64_t rows = kept_.count(kept);
      std::int64_t columns = reduced_.count(reduced);
      if (!runs_along_) {
        std::swap(rows, columns);
        std::swap(block.row_stride, block.column_stride);
      }
      if (!is_direct_) {
        const kernels::Block dense{copied.bytes, columns, 1};
        kernels::copy_block(size_of(input_.dtype), block, dense, rows, columns);
        block = dense;
      }
      if (input_.dtype != fold_.element) {
        convert(kernels::cast_loop(input_.dtype, fold_.element), block.data, widened,
                rows * columns);
        block.data = widened.bytes;
      }
      (runs_along_ ? fold_.rows : fold_.columns)(block.data, block.row_stride, rows, columns,
                                                 totals.bytes);
    }
  }

  const View& input_;
  kernels::Fold fold_;
  AxisGroup kept_;
  AxisGroup reduced_;
  bool runs_along_ = false;  ///< Vectors run along the reduced axis, rather than the kept one.
  bool is_direct_ = false;   ///< The input is read where it lies.
};

void fold(backend::Backend& backend, FoldOp op, const View& input, const View& output) {
  const Reduction reduction(op, input, output);
  const std::int64_t parts = reduction.parts();
  if (parts == 1) return reduction.run(output, 1, 0);

  const std::int64_t count = output.shape().numel();
  const Temporary partial(backend, reduction.total_dtype(), {parts, count});
  reduction.run(partial.view(), parts, count);
  const View flat{address(output), output.dtype, Layout::contiguous({1, count})};
  Reduction(op, partial.view(), flat).run(flat, 1, 0);
}

}  // namespace

void reduce(backend::Backend& backend, ReduceOp op, const View& input, const View& output) {
  if (op == ReduceOp::sum) return fold(backend, FoldOp::sum, input, output);
  if (op == ReduceOp::prod) return fold(backend, FoldOp::prod, input, output);
  const FoldOp extreme = op == ReduceOp::max || op == ReduceOp::argmax ? FoldOp::max : FoldOp::min;
  if (op == ReduceOp::max || op == ReduceOp::min) return fold(backend, extreme, input, output);

  // Finding the best value and then its place is faster than carrying the place along.
  const Temporary best(backend, input.dtype, output.shape());
  fold(backend, extreme, input, best.view());
  find_first(input, best.view(), output);
}

}  // namespace taper::cpu
