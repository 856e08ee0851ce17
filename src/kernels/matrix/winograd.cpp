#include "kernels/matrix/winograd.hpp"

#include "kernels/simd.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matrix/winograd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;
constexpr std::int64_t kLanes = hn::MaxLanes(Tag());

// In one dimension, with m the products of these two sets of terms, the two outputs are
// m0 + m1 + m2 and m1 - m2 - m3. Two dimensions apply each step down and then across.

HWY_INLINE void to_terms(const Vector (&taps)[3], Vector (&terms)[4]) {
  const Vector half = hn::Set(Tag(), 0.5F);
  const Vector ends = hn::Add(taps[0], taps[2]);
  terms[0] = taps[0];
  terms[1] = hn::Mul(hn::Add(ends, taps[1]), half);
  terms[2] = hn::Mul(hn::Sub(ends, taps[1]), half);
  terms[3] = taps[2];
}

HWY_INLINE void to_terms(const Vector (&inputs)[4], Vector (&terms)[4]) {
  terms[0] = hn::Sub(inputs[0], inputs[2]);
  terms[1] = hn::Add(inputs[1], inputs[2]);
  terms[2] = hn::Sub(inputs[2], inputs[1]);
  terms[3] = hn::Sub(inputs[1], inputs[3]);
}

HWY_INLINE void to_outputs(const Vector (&products)[4], Vector& first, Vector& second) {
  first = hn::Add(hn::Add(products[1], products[2]), products[0]);
  second = hn::Sub(hn::Sub(products[1], products[2]), products[3]);
}

/// Size is 3 for filters and 4 for patches.
template <int Size>
void squares_to_terms(const float* input, std::array<std::int64_t, 4> row_offsets,
                      std::int64_t column_stride, std::int64_t count, float* terms,
                      std::int64_t term_stride) {
  const Tag d;
  for (std::int64_t i = 0; i < count; i += kLanes) {
    Vector columns[Size][4];
    Vector line[Size];
    TAPER_UNROLL(4)
    for (int x = 0; x < Size; ++x) {
      TAPER_UNROLL(4)
      for (int y = 0; y < Size; ++y)
        line[y] = hn::LoadU(d, input + row_offsets[y] + x * column_stride + i);
      to_terms(line, columns[x]);
    }
    TAPER_UNROLL(4)
    for (int y = 0; y < 4; ++y) {
      Vector row[4];
      TAPER_UNROLL(4)
      for (int x = 0; x < Size; ++x) line[x] = columns[x][y];
      to_terms(line, row);
      TAPER_UNROLL(4)
      for (int x = 0; x < 4; ++x) hn::StoreU(row[x], d, terms + (4 * y + x) * term_stride + i);
    }
  }
}

bool products_to_tiles(const float* terms, std::int64_t term_stride, std::int64_t count, float bias,
                       float* upper, float* lower) {
  const Tag d;
  const Vector shift = hn::Set(d, bias);
  Vector checksum = hn::Zero(d);
  for (std::int64_t i = 0; i < count; i += kLanes) {
    Vector rows[2][4];
    TAPER_UNROLL(4)
    for (int x = 0; x < 4; ++x) {
      Vector column[4];
      TAPER_UNROLL(4)
      for (int y = 0; y < 4; ++y) column[y] = hn::LoadU(d, terms + (4 * y + x) * term_stride + i);
      to_outputs(column, rows[0][x], rows[1][x]);
    }
    TAPER_UNROLL(2)
    for (int y = 0; y < 2; ++y) {
      Vector left;
      Vector right;
      to_outputs(rows[y], left, right);
      checksum = hn::Add(checksum, hn::Add(left, right));
      hn::StoreInterleaved2(hn::Add(left, shift), hn::Add(right, shift), d,
                            (y == 0 ? upper : lower) + 2 * i);
    }
  }
  return hn::AllTrue(d, hn::IsFinite(checksum));
}

}  // namespace
}  // namespace taper::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taper::kernels {

void filters_to_terms(const float* taps, std::int64_t tap_stride, std::int64_t count, float* terms,
                      std::int64_t term_stride) {
  const auto transform = TAPER_FOR_ACTIVE_TARGET(squares_to_terms<3>);
  transform(taps, {0, 3 * tap_stride, 6 * tap_stride}, tap_stride, count, terms, term_stride);
}

void patches_to_terms(const float* input, const std::array<std::int64_t, 4>& row_offsets,
                      std::int64_t column_stride, std::int64_t count, float* terms,
                      std::int64_t term_stride) {
  const auto transform = TAPER_FOR_ACTIVE_TARGET(squares_to_terms<4>);
  transform(input, row_offsets, column_stride, count, terms, term_stride);
}

bool terms_to_tiles(const float* terms, std::int64_t term_stride, std::int64_t count, float bias,
                    float* upper, float* lower) {
  return TAPER_FOR_ACTIVE_TARGET(products_to_tiles)(terms, term_stride, count, bias, upper, lower);
}

}  // namespace taper::kernels
#endif
