#include "backends/cpu/sort.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>

#include "backends/cpu/walk.hpp"
#include "base/element.hpp"

namespace taper::cpu {
namespace {

using backend::View;

// Up to here, counting the smaller keys for each one beats the radix sort's tables.
constexpr std::int64_t kShortLine = 48;

template <class T>
using KeyOf = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

/// An unsigned number with the value's place in the order: zeros tie, and NaN comes last.
template <class T>
KeyOf<T> key_of(T value) {
  using Key = KeyOf<T>;
  constexpr Key kSign = ~(~Key{0} >> 1U);
  if constexpr (kIsHalf<T>) {
    return key_of(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<Key>(value);
    const Key magnitude = bits & ~kSign;
    return std::isnan(value) ? ~Key{0} : kSign + (bits == magnitude ? magnitude : -magnitude);
  } else {
    return static_cast<Key>(value) ^ kSign;
  }
}

template <class Key>
struct Entry {
  Key key;
  std::int32_t position;
};

template <class Key>
void rank_sort(const Entry<Key>* entries, Entry<Key>* sorted, std::int64_t length) {
  std::array<Key, kShortLine> keys;
  for (std::int64_t i = 0; i < length; ++i) keys[i] = entries[i].key;
  for (std::int64_t i = 0; i < length; ++i) {
    int rank = 0;
    for (std::int64_t j = 0; j < i; ++j) rank += keys[j] <= keys[i] ? 1 : 0;
    for (std::int64_t j = i + 1; j < length; ++j) rank += keys[j] < keys[i] ? 1 : 0;
    sorted[rank] = entries[i];
  }
}

/// A stable sort, a byte at a time from the lowest. Returns whichever array holds the result.
template <class Key>
const Entry<Key>* sort(Entry<Key>* entries, Entry<Key>* spare, std::int64_t length) {
  if (length <= kShortLine) {
    rank_sort(entries, spare, length);
    return spare;
  }
  const auto digit = [](Key key, std::size_t byte) { return (key >> (8 * byte)) & 0xFFU; };
  std::array<std::array<std::uint32_t, 256>, sizeof(Key)> counts{};
  for (std::int64_t i = 0; i < length; ++i) {
    for (std::size_t byte = 0; byte < sizeof(Key); ++byte)
      ++counts[byte][digit(entries[i].key, byte)];
  }
  for (std::size_t byte = 0; byte < sizeof(Key); ++byte) {
    auto& places = counts[byte];
    if (places[digit(entries[0].key, byte)] == length) continue;
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    for (std::int64_t i = 0; i < length; ++i)
      spare[places[digit(entries[i].key, byte)]++] = entries[i];
    std::swap(entries, spare);
  }
  return entries;
}

template <class T>
void sort_lines(const View& input, int axis, bool descending, const View& output,
                const Run& lines) {
  using Key = KeyOf<T>;
  const std::int64_t length = input.shape()[axis];
  const std::int64_t x_stride = input.strides()[axis];
  const std::int64_t y_stride = output.strides()[axis];
  const Key flip = descending ? ~Key{0} : 0;
  const auto entries = std::make_unique_for_overwrite<Entry<Key>[]>(2 * length);
  for (std::int64_t line = 0; line < lines.count; ++line) {
    const T* x = input.data<T>() + lines.offsets[0] + line * lines.steps[0];
    std::int32_t* y = output.data<std::int32_t>() + lines.offsets[1] + line * lines.steps[1];
    for (std::int64_t i = 0; i < length; ++i) {
      entries[i] = {key_of(x[i * x_stride]) ^ flip, static_cast<std::int32_t>(i)};
    }
    const Entry<Key>* sorted = sort(entries.get(), entries.get() + length, length);
    for (std::int64_t i = 0; i < length; ++i) y[i * y_stride] = sorted[i].position;
  }
}

}  // namespace

void argsort(const View& input, int axis, bool descending, const View& output) {
  constexpr std::int64_t kCostOfAnElement = 16;
  const auto sort_run = visit_dtype(input.dtype, []<class T>() { return &sort_lines<T>; });
  Shape starts = input.shape();
  const std::int64_t cost = std::exchange(starts[axis], 1) * kCostOfAnElement;
  for_each_run(starts, {input.strides(), output.strides()},
               std::max<std::int64_t>(kGrain / cost, 1), cost,
               [&](const Run& lines) { sort_run(input, axis, descending, output, lines); });
}

}  // namespace taper::cpu
