#pragma once

#include <array>
#include <cstdint>

// Winograd's minimal filtering: a 2 x 2 tile of a 3 x 3 correlation takes 16 multiplies in place of
// 36. Filter and input are each turned into 4 x 4 terms, the terms are multiplied pairwise, and
// the products are turned back. Every function here works on `count` items that lie side by side,
// and reads and writes whole vectors. Term t of item i is at terms[t * term_stride + i].
namespace taper::kernels {

inline constexpr int kWinogradTerms = 16;

/// Tap (y, x) of item i is at taps[(3 * y + x) * tap_stride + i].
void filters_to_terms(const float* taps, std::int64_t tap_stride, std::int64_t count, float* terms,
                      std::int64_t term_stride);

/// Element (y, x) of item i's 4 x 4 patch is at input[row_offsets[y] + x * column_stride + i].
void patches_to_terms(const float* input, const std::array<std::int64_t, 4>& row_offsets,
                      std::int64_t column_stride, std::int64_t count, float* terms,
                      std::int64_t term_stride);

/// Writes item i's tile, plus `bias`, at 2 * i and 2 * i + 1 of its upper and its lower row.
/// Returns false if a value is not finite, and perhaps if one is near overflow.
bool terms_to_tiles(const float* terms, std::int64_t term_stride, std::int64_t count, float bias,
                    float* upper, float* lower);

}  // namespace taper::kernels
