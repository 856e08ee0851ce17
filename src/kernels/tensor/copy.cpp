#include "kernels/tensor/copy.hpp"

#include <cstring>

#include "kernels/matrix/pack.hpp"

#include "kernels/simd.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tensor/copy.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/tensor/sweep-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::HWY_NAMESPACE {
namespace {

using namespace sweep;

constexpr std::int64_t kLine = 64;

void stream_bytes(const std::uint8_t* source, std::uint8_t* target, std::int64_t bytes) {
  const hn::ScalableTag<std::uint8_t> d;
  const auto to_line = static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(target) % kLine);
  std::int64_t at = std::min(to_line, bytes);
  if (at > 0) std::memcpy(target, source, at);
  for (; at + kLine <= bytes; at += kLine) {
    hwy::Prefetch(source + at + 2048);
    for (std::size_t i = 0; i < kLine; i += hn::Lanes(d)) {
      hn::Stream(hn::LoadU(d, source + at + i), d, target + at + i);
    }
  }
  if (at < bytes) std::memcpy(target + at, source + at, bytes - at);
}

/// The size is a constant, so each memcpy here is one move of bits whose type is unknown.
template <class Bits>
void repeat(const void* value, void* target, std::int64_t count) {
  const hn::ScalableTag<Bits> d;
  constexpr std::int64_t kStep = hn::MaxLanes(d);
  Bits bits = 0;
  std::memcpy(&bits, value, sizeof bits);
  auto* out = static_cast<Bits*>(target);
  if (count < kStep) {
    for (std::int64_t i = 0; i < count; ++i) std::memcpy(out + i, &bits, sizeof bits);
    return;
  }
  for (std::int64_t i = 0; i < count - kStep; i += kStep) hn::StoreU(hn::Set(d, bits), d, out + i);
  hn::StoreU(hn::Set(d, bits), d, out + count - kStep);
}

}  // namespace
}  // namespace taper::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taper::kernels {

namespace {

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
void transpose(const Block& source, const Block& target, std::int64_t rows, std::int64_t columns) {
  copy_matrix<T>({static_cast<const T*>(source.data), source.row_stride, source.column_stride},
                 rows, columns, static_cast<T*>(target.data), target.row_stride);
}

}  // namespace

void finish(Stores stores) {
  if (stores == Stores::streaming) hwy::FlushStream();
}

void fill(std::size_t element_size, const void* value, void* target, std::int64_t count) {
  visit_bits(element_size,
             [&]<class Bits>() { TAPER_FOR_ACTIVE_TARGET(repeat<Bits>)(value, target, count); });
}

void copy_bytes(const void* source, void* target, std::int64_t bytes, Stores stores) {
  // The narrowest targets stream too little at a time to match the C library.
  if (stores == Stores::cached || active_target() == Target::baseline) {
    std::memcpy(target, source, bytes);
    return;
  }
  TAPER_FOR_ACTIVE_TARGET(stream_bytes)(static_cast<const std::uint8_t*>(source),
                                        static_cast<std::uint8_t*>(target), bytes);
}

void copy_block(std::size_t element_size, const Block& source, const Block& target,
                std::int64_t rows, std::int64_t columns, Stores stores) {
  constexpr std::int64_t kWorthACall = 8;
  const auto size = static_cast<std::int64_t>(element_size);
  if (target.column_stride == 1 && columns >= kWorthACall) {
    if (source.column_stride == 0 || source.column_stride == 1) {
      for (std::int64_t r = 0; r < rows; ++r) {
        const std::byte* from = static_cast<std::byte*>(source.data) + r * source.row_stride * size;
        std::byte* to = static_cast<std::byte*>(target.data) + r * target.row_stride * size;
        if (source.column_stride == 0) {
          fill(element_size, from, to, columns);
        } else {
          copy_bytes(from, to, columns * size, stores);
        }
      }
      return;
    }
    if (source.row_stride == 1 && size == 4) return transpose<float>(source, target, rows, columns);
    if (source.row_stride == 1 && size == 8)
      return transpose<double>(source, target, rows, columns);
  }
  visit_bits(element_size,
             [&]<class Bits>() { copy_elements<Bits>(source, target, rows, columns); });
}

}  // namespace taper::kernels
#endif
