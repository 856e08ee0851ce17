#include "kernels/matrix/pack.hpp"

#include <algorithm>

#include "kernels/simd.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matrix/pack.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
void copy_elements(Matrix<const T> source, std::int64_t rows, std::int64_t columns, T* destination,
                   std::int64_t stride) {
  for (std::int64_t r = 0; r < rows; ++r) {
    TAPER_UNROLL(1)
    for (std::int64_t c = 0; c < columns; ++c) destination[r * stride + c] = *source.at(r, c);
  }
}

/// A run of one vector or more. The last vector overlaps the one before it.
template <class D, class T>
HWY_INLINE void copy_run(D d, const T* source, std::int64_t count, T* destination) {
  constexpr std::int64_t kLanes = hn::MaxLanes(d);
  for (std::int64_t i = 0; i < count; i += kLanes) {
    const std::int64_t at = std::min(i, count - kLanes);
    hn::StoreU(hn::LoadU(d, source + at), d, destination + at);
  }
}

#if HWY_TARGET != HWY_SCALAR
/// Every other element, as a stride of 2 reads them. `count` is more than one vector.
template <class D, class T>
HWY_INLINE void copy_alternate(D d, const T* source, std::int64_t count, T* destination) {
  constexpr std::int64_t kLanes = hn::MaxLanes(d);
  for (std::int64_t i = 0; i + kLanes < count; i += kLanes) {
    const T* pairs = source + 2 * i;
    hn::StoreU(hn::ConcatEven(d, hn::LoadU(d, pairs + kLanes), hn::LoadU(d, pairs)), d,
               destination + i);
  }
  // The last vector starts one early, as nothing may be read past the last element.
  const T* pairs = source + 2 * (count - kLanes) - 1;
  hn::StoreU(hn::ConcatOdd(d, hn::LoadU(d, pairs + kLanes), hn::LoadU(d, pairs)), d,
             destination + count - kLanes);
}

/// 128 bits from `source`, and in a wider vector the next 128 from `gap` elements further on.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_blocks(D d, const T* source, [[maybe_unused]] std::int64_t gap) {
  if constexpr (hn::MaxLanes(d) * sizeof(T) == 16) {
    return hn::LoadU(d, source);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, hn::LoadU(half, source + gap), hn::LoadU(half, source));
  }
}

/// The source's columns are adjacent elements. Loads do the crossing between 128-bit blocks, which
/// leaves only the cheap shuffles within them. Returns false if the matrix is under one tile.
template <class T>
bool transpose(Matrix<const T> source, std::int64_t rows, std::int64_t columns, T* destination,
               std::int64_t stride) {
  // Eight lines at most: sixteen that lie a power of two apart would evict each other.
  const hn::CappedTag<T, 32 / sizeof(T)> d;
  constexpr std::int64_t kLanes = hn::MaxLanes(d);
  constexpr int kBlock = 16 / sizeof(T);
  if (rows < kBlock || columns < kLanes) return false;
  const std::int64_t gap = source.column_stride;
  for (std::int64_t c = 0; c < columns; c += kLanes) {
    const std::int64_t column = std::min(c, columns - kLanes);
    for (std::int64_t r = 0; r < rows; r += kBlock) {
      const std::int64_t row = std::min(r, rows - kBlock);
      hn::Vec<decltype(d)> lines[kBlock];
      TAPER_UNROLL(4)
      for (int i = 0; i < kBlock; ++i) {
        lines[i] = load_blocks(d, source.data + row + (column + i) * gap, kBlock * gap);
      }
      TAPER_UNROLL(2)
      for (int round = 1; round < kBlock; round *= 2) {
        hn::Vec<decltype(d)> mixed[kBlock];
        TAPER_UNROLL(2)
        for (std::int64_t i = 0; i < kBlock / 2; ++i) {
          mixed[2 * i] = hn::InterleaveLower(d, lines[i], lines[i + kBlock / 2]);
          mixed[2 * i + 1] = hn::InterleaveUpper(d, lines[i], lines[i + kBlock / 2]);
        }
        TAPER_UNROLL(4)
        for (int i = 0; i < kBlock; ++i) lines[i] = mixed[i];
      }
      TAPER_UNROLL(4)
      for (int i = 0; i < kBlock; ++i) {
        hn::StoreU(lines[i], d, destination + (row + i) * stride + column);
      }
    }
  }
  return true;
}
#endif

/// Rows whose elements are one or two apart, in the widest vectors that fit them. Returns false
/// for any others.
template <class D, class T>
bool copy_rows(D d, Matrix<const T> source, std::int64_t rows, std::int64_t columns, T* destination,
               std::int64_t stride) {
  constexpr std::int64_t kLanes = hn::MaxLanes(d);
  if (source.column_stride == 1 && columns >= kLanes) {
    for (std::int64_t r = 0; r < rows; ++r)
      copy_run(d, source.at(r, 0), columns, destination + r * stride);
    return true;
  }
#if HWY_TARGET != HWY_SCALAR
  if (source.column_stride == 2 && columns > kLanes) {
    for (std::int64_t r = 0; r < rows; ++r) {
      copy_alternate(d, source.at(r, 0), columns, destination + r * stride);
    }
    return true;
  }
  if constexpr (kLanes * sizeof(T) > 16) {
    return copy_rows(hn::Half<D>(), source, rows, columns, destination, stride);
  }
#endif
  return false;
}

template <class T>
void copy_block(Matrix<const T> source, std::int64_t rows, std::int64_t columns, T* destination,
                std::int64_t stride) {
  if (copy_rows(hn::ScalableTag<T>(), source, rows, columns, destination, stride)) return;
  if (source.column_stride == 0) {
    for (std::int64_t r = 0; r < rows; ++r) {
      std::fill_n(destination + r * stride, columns, T{*source.at(r, 0)});
    }
    return;
  }
#if HWY_TARGET != HWY_SCALAR
  if (source.row_stride == 1 && transpose(source, rows, columns, destination, stride)) return;
#endif
  copy_elements(source, rows, columns, destination, stride);
}

template <class T>
void copy_to_panels(Matrix<const T> source, std::int64_t depth, std::int64_t columns,
                    std::int64_t width, T* buffer) {
  const hn::ScalableTag<T> d;
  constexpr std::int64_t kLanes = hn::MaxLanes(d);
  // Stale values past the last column could be subnormal, and slow every product with them.
  if (columns % kLanes != 0) {
    T* last = buffer + columns / width * width * depth + columns % width / kLanes * kLanes;
    for (std::int64_t k = 0; k < depth; ++k) hn::StoreU(hn::Zero(d), d, last + k * width);
  }
  // Rows of adjacent elements are read a few at a time from end to end, as prefetchers like.
  const std::int64_t band = source.column_stride == 1 ? 8 : depth;
  for (std::int64_t k = 0; k < depth; k += band) {
    for (std::int64_t c = 0; c < columns; c += width) {
      copy_block(source.from(k, c), std::min(band, depth - k), std::min(width, columns - c),
                 buffer + c * depth + k * width, width);
    }
  }
}

}  // namespace
}  // namespace taper::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taper::kernels {

template <class T>
void copy_matrix(Matrix<const T> source, std::int64_t rows, std::int64_t columns, T* destination,
                 std::int64_t stride) {
  TAPER_FOR_ACTIVE_TARGET(copy_block<T>)(source, rows, columns, destination, stride);
}

template <class T>
Panels<T> pack_panels(Matrix<const T> source, std::int64_t depth, std::int64_t columns, T* buffer) {
  const std::int64_t width = panel_width<T>();
  TAPER_FOR_ACTIVE_TARGET(copy_to_panels<T>)(source, depth, columns, width, buffer);
  return {.data = buffer, .row_stride = width, .panel_stride = depth * width};
}

template void copy_matrix(Matrix<const float>, std::int64_t, std::int64_t, float*, std::int64_t);
template void copy_matrix(Matrix<const double>, std::int64_t, std::int64_t, double*, std::int64_t);
template Panels<float> pack_panels(Matrix<const float>, std::int64_t, std::int64_t, float*);
template Panels<double> pack_panels(Matrix<const double>, std::int64_t, std::int64_t, double*);

}  // namespace taper::kernels
#endif
