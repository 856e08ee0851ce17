#include "kernels/matrix/multiply.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/simd.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matrix/multiply.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// AVX-512 and NEON have 32 registers; the others have 16.
constexpr int kTileVectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

template <class T>
constexpr std::int64_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());

template <class T>
constexpr std::int64_t kPanelWidth = kTileVectors * kLanes<T>;

/// Adds the products of one tap to a tile of sums, one outer product at a time.
template <class T, int Rows, int Vectors, class Vector>
HWY_INLINE void accumulate(Matrix<const T> left, const T* right, std::int64_t right_stride,
                           std::int64_t depth, Vector (&sums)[Rows][Vectors]) {
  const hn::ScalableTag<T> d;
  for (;; left.data += left.column_stride, right += right_stride) {
    Vector columns[Vectors];
    HWY_UNROLL(4)
    for (int v = 0; v < Vectors; ++v) columns[v] = hn::LoadU(d, right + v * kLanes<T>);
    HWY_UNROLL(6)
    for (int r = 0; r < Rows; ++r) {
      const Vector factor = hn::Set(d, *left.at(r, 0));
      HWY_UNROLL(4)
      for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(factor, columns[v], sums[r][v]);
    }
    if (--depth == 0) return;
  }
}

/// `panels` tiles side by side, the first with its corner at `row` and `first_panel`.
template <class T, int Rows, int Vectors>
void multiply_tiles(const BlockProduct<T>& product, std::int64_t row, std::int64_t first_panel,
                    std::int64_t panels) {
  const hn::ScalableTag<T> d;
  const Matrix<const T> left = product.left.from(row, 0);
  for (std::int64_t panel = first_panel; panel < first_panel + panels; ++panel) {
    const std::int64_t column = panel * kPanelWidth<T>;
    const std::int64_t output_stride = product.output_stride;
    T* const output = product.output + row * output_stride + column;
    // Left rolled, or the compiler keeps every address for the stores and spills them all.
    HWY_UNROLL(1)
    for (int r = 0; r < Rows; ++r) {
      for (std::int64_t c = 0; c < Vectors * kLanes<T>; c += 64 / sizeof(T)) {
        hwy::Prefetch(output + r * output_stride + c);
      }
    }
    hn::Vec<decltype(d)> sums[Rows][Vectors];
    HWY_UNROLL(6)
    for (int r = 0; r < Rows; ++r) {
      const auto bias = hn::Set(d, product.row_bias ? product.row_bias[row + r] : T{0});
      HWY_UNROLL(4)
      for (int v = 0; v < Vectors; ++v) sums[r][v] = bias;
    }

    const T* right = product.right.data + panel * product.right.panel_stride;
    for (const Tap& tap : product.taps) {
      accumulate<T>({left.data + tap.left, left.row_stride, left.column_stride}, right + tap.right,
                    product.right.row_stride, product.depth, sums);
    }

    // Added last, so that rounding errors grow with the depth of a block and not of the whole.
    if (product.addend != nullptr) {
      HWY_UNROLL(6)
      for (int r = 0; r < Rows; ++r) {
        const T* addend = product.addend + (row + r) * product.addend_stride + column;
        HWY_UNROLL(4)
        for (int v = 0; v < Vectors; ++v) {
          sums[r][v] = hn::Add(sums[r][v], hn::LoadU(d, addend + v * kLanes<T>));
        }
      }
    }
    HWY_UNROLL(6)
    for (int r = 0; r < Rows; ++r) {
      HWY_UNROLL(4)
      for (int v = 0; v < Vectors; ++v) {
        hn::StoreU(sums[r][v], d, output + r * output_stride + v * kLanes<T>);
      }
    }
  }
}

template <class T, int... Index>
constexpr auto list_tile_functions(std::integer_sequence<int, Index...> /*indices*/) {
  return std::array{&multiply_tiles<T, Index / kTileVectors + 1, Index % kTileVectors + 1>...};
}

template <class T>
auto tile_function(std::int64_t rows, std::int64_t vectors) {
  static constexpr auto kFunctions =
      list_tile_functions<T>(std::make_integer_sequence<int, kTileRows * kTileVectors>());
  return kFunctions[(rows - 1) * kTileVectors + vectors - 1];
}

/// The last panel, where it ends within a vector: its tile goes through a buffer.
template <class T>
void multiply_ragged_tile(const BlockProduct<T>& product, std::int64_t row, std::int64_t rows) {
  const std::int64_t panel = product.columns / kPanelWidth<T>;
  const std::int64_t column = panel * kPanelWidth<T>;
  const std::int64_t columns = product.columns - column;
  HWY_ALIGN T tile[kTileRows][kPanelWidth<T>];
  const BlockProduct<T> buffered{
      .depth = product.depth,
      .left = product.left.from(row, 0),
      .right = {product.right.data + panel * product.right.panel_stride, product.right.row_stride},
      .taps = product.taps,
      .row_bias = product.row_bias ? product.row_bias + row : nullptr,
      .output = tile[0],
      .output_stride = kPanelWidth<T>};
  tile_function<T>(rows, columns / kLanes<T> + 1)(buffered, 0, 0, 1);
  for (std::int64_t r = 0; r < rows; ++r) {
    T* output = product.output + (row + r) * product.output_stride + column;
    if (product.addend == nullptr) {
      std::copy_n(tile[r], columns, output);
    } else {
      const T* addend = product.addend + (row + r) * product.addend_stride + column;
      for (std::int64_t c = 0; c < columns; ++c) output[c] = tile[r][c] + addend[c];
    }
  }
}

template <class T>
void multiply_block(const BlockProduct<T>& product) {
  const std::int64_t panels = product.columns / kPanelWidth<T>;
  const std::int64_t spare_columns = product.columns % kPanelWidth<T>;
  for (std::int64_t row = 0; row < product.rows;) {
    // Seven or eight rows make two tiles of about four: one of two could not hide an FMA's latency.
    const std::int64_t remaining = product.rows - row;
    const std::int64_t rows = remaining <= kTileRows ? remaining : remaining <= 8 ? 4 : kTileRows;
    if (panels > 0) tile_function<T>(rows, kTileVectors)(product, row, 0, panels);
    if (spare_columns % kLanes<T> != 0) {
      multiply_ragged_tile(product, row, rows);
    } else if (spare_columns > 0) {
      tile_function<T>(rows, spare_columns / kLanes<T>)(product, row, panels, 1);
    }
    row += rows;
  }
}

}  // namespace
}  // namespace taper::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taper::kernels {

template <class T>
std::int64_t vector_width() {
  return *TAPER_FOR_ACTIVE_TARGET(kLanes<T>);
}

template <class T>
std::int64_t panel_width() {
  return *TAPER_FOR_ACTIVE_TARGET(kPanelWidth<T>);
}

template <class T>
void multiply(const BlockProduct<T>& product) {
  TAPER_FOR_ACTIVE_TARGET(multiply_block<T>)(product);
}

template std::int64_t vector_width<float>();
template std::int64_t vector_width<double>();
template std::int64_t panel_width<float>();
template std::int64_t panel_width<double>();
template void multiply(const BlockProduct<float>&);
template void multiply(const BlockProduct<double>&);

}  // namespace taper::kernels
#endif
