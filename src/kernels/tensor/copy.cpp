#include "kernels/tensor/copy.hpp"

#include <cstring>

#include "kernels/matrix/pack.hpp"

namespace taper::kernels {
namespace {

/// The size is a constant, so each memcpy here is one move of bits whose type is unknown.
template <class Bits>
void copy_elements(const Block& source, const Block& target, std::int64_t rows,
                   std::int64_t columns) {
  const std::int64_t from_step = source.column_stride;
  const std::int64_t to_step = target.column_stride;
  for (std::int64_t r = 0; r < rows; ++r) {
    const Bits* from = static_cast<const Bits*>(source.data) + r * source.row_stride;
    Bits* to = static_cast<Bits*>(target.data) + r * target.row_stride;
    for (std::int64_t c = 0; c < columns; ++c) {
      std::memcpy(to + c * to_step, from + c * from_step, sizeof(Bits));
    }
  }
}

/// Any bits survive being moved as floating point.
template <class T>
void copy_as(const Block& source, const Block& target, std::int64_t rows, std::int64_t columns) {
  copy_matrix<T>({static_cast<const T*>(source.data), source.row_stride, source.column_stride},
                 rows, columns, static_cast<T*>(target.data), target.row_stride);
}

}  // namespace

void fill(std::size_t element_size, const void* value, void* target, std::int64_t count) {
  visit_bits(element_size, [&]<class Bits>() {
    Bits bits = 0;
    std::memcpy(&bits, value, sizeof bits);
    auto* out = static_cast<Bits*>(target);
    const std::int64_t end = count;
    for (std::int64_t i = 0; i < end; ++i) std::memcpy(out + i, &bits, sizeof bits);
  });
}

void copy_block(std::size_t element_size, const Block& source, const Block& target,
                std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t kWorthACall = 8;
  const auto size = static_cast<std::int64_t>(element_size);
  if (target.column_stride == 1 && columns >= kWorthACall) {
    if (size == 4) return copy_as<float>(source, target, rows, columns);
    if (size == 8) return copy_as<double>(source, target, rows, columns);
    if (source.column_stride == 0 || source.column_stride == 1) {
      for (std::int64_t r = 0; r < rows; ++r) {
        const std::byte* from = static_cast<std::byte*>(source.data) + r * source.row_stride * size;
        std::byte* to = static_cast<std::byte*>(target.data) + r * target.row_stride * size;
        if (source.column_stride == 0) {
          fill(element_size, from, to, columns);
        } else {
          std::memcpy(to, from, columns * size);
        }
      }
      return;
    }
  }
  visit_bits(element_size,
             [&]<class Bits>() { copy_elements<Bits>(source, target, rows, columns); });
}

}  // namespace taper::kernels
