#pragma once

#include <cstddef>
#include <cstdint>

namespace taper::kernels {

/// Rows and columns of elements of any dtype. Strides count elements, and may be zero or negative.
struct Block {
  void* data;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

/// Calls `function.operator()<Bits>()` with the unsigned integer of this size.
template <class Function>
void visit_bits(std::size_t element_size, const Function& function) {
  if (element_size == 4) return function.template operator()<std::uint32_t>();
  if (element_size == 8) return function.template operator()<std::uint64_t>();
  if (element_size == 2) return function.template operator()<std::uint16_t>();
  function.template operator()<std::uint8_t>();
}

/// Copies between blocks that do not overlap; `element_size` is 1, 2, 4 or 8.
void copy_block(std::size_t element_size, const Block& source, const Block& target,
                std::int64_t rows, std::int64_t columns);

/// Repeats one element.
void fill(std::size_t element_size, const void* value, void* target, std::int64_t count);

}  // namespace taper::kernels
