#include "backends/cpu/epilogue.hpp"

#include <algorithm>

#include "backends/cpu/arena.hpp"
#include "backends/cpu/map_tiles.hpp"
#include "backends/cpu/walk.hpp"

namespace taper::cpu {

using backend::View;

Epilogue::Epilogue(backend::Expr expr, std::span<const View> inputs, int column_axes)
    : program_(expr, inputs.size(), *std::pmr::new_delete_resource()), inputs_(inputs) {
  const auto head = [=](const Shape& all) {
    return Shape(std::span(all.begin(), all.end() - column_axes));
  };
  const auto tail = [=](const Shape& all) {
    return Shape(std::span(all.end() - column_axes, all.end()));
  };
  rows_ = head(inputs[0].shape());
  columns_ = tail(inputs[0].shape());
  for (const View& input : inputs) {
    row_strides_.push_back(head(input.strides()));
    column_strides_.push_back(tail(input.strides()));
  }
  simplify_axes(rows_, row_strides_);
  simplify_axes(columns_, column_strides_);
}

void Epilogue::apply(const void* first, std::int64_t rows, std::int64_t columns) const {
  const View& output = inputs_[0];
  const std::int64_t position =
      (static_cast<const std::byte*>(first) - address(output)) / element_size(output);
  const std::int64_t column = position % columns_[0];
  const std::int64_t end = position / columns_[0] + rows;
  const int inner = rows_.rank() - 1;
  Arena<2048> arena;
  std::pmr::vector<View> parts(inputs_.begin(), inputs_.end(), &arena.memory);

  for (std::int64_t row = end - rows; row < end;) {
    const Odometer at(rows_, row);
    const std::int64_t count = std::min(end - row, rows_[inner] - at[inner]);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const std::int64_t step = column_strides_[i][0];
      parts[i].layout = {{count, columns},
                         {row_strides_[i][inner], step},
                         inputs_[i].layout.offset + at.offset(row_strides_[i]) + column * step};
    }
    map_in_tiles(program_, parts, parts[0]);
    row += count;
  }
}

}  // namespace taper::cpu
