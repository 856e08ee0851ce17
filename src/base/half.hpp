#pragma once

#include <bit>
#include <cstdint>

namespace taper {

/// IEEE binary16, for storage only. Narrowing rounds to nearest even.
struct Half {
  std::uint16_t bits;

  Half() = default;
  explicit Half(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = wide & 0x7FFFFFFFU;
    std::uint32_t narrow = 0;
    if (magnitude > 0x7F800000U) {
      narrow = 0x7E00U;
    } else if (magnitude >= 0x47800000U) {  // 65536
      narrow = 0x7C00U;
    } else if (magnitude < 0x38800000U) {  // 2^-14
      // Beside 0.5 a float's last place is 2^-24, a subnormal half's unit, so the sum rounds it.
      narrow = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7FFU;
    } else {
      narrow = (magnitude - kRebias + 0xFFFU + ((magnitude >> 13U) & 1U)) >> 13U;
    }
    bits = static_cast<std::uint16_t>(((wide >> 16U) & 0x8000U) | narrow);
  }

  explicit operator float() const {
    const std::uint32_t magnitude = bits & 0x7FFFU;
    std::uint32_t wide = (magnitude << 13U) + kRebias;
    if (magnitude >= 0x7C00U) wide |= 0x7F800000U;
    if (magnitude < 0x400U) {
      wide = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    }
    return std::bit_cast<float>(wide | ((bits & 0x8000U) << 16U));
  }

 private:
  static constexpr std::uint32_t kRebias = (127U - 15U) << 23U;
};

/// The upper half of a float, for storage only. Narrowing rounds to nearest even.
struct BFloat16 {
  std::uint16_t bits;

  BFloat16() = default;
  explicit BFloat16(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (wide & 0x7FFFFFFFU) > 0x7F800000U;
    bits = static_cast<std::uint16_t>(is_nan ? 0x7FC0U
                                             : (wide + 0x7FFFU + ((wide >> 16U) & 1U)) >> 16U);
  }

  explicit operator float() const {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16U);
  }
};

}  // namespace taper
