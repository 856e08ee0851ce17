#include "base/element.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>

namespace taper {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

/// IEEE 754's definition of a finite, positive binary16.
float half_value(int bits) {
  const int exponent = bits >> 10;
  const auto fraction = static_cast<float>(bits & 1023);
  return exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
}

TEST(Half, EveryFiniteValueWidensExactlyAndComesBack) {
  for (int bits = 0; bits < 0x7C00; ++bits) {
    const float value = half_value(bits);
    ASSERT_EQ(static_cast<float>(std::bit_cast<Half>(static_cast<std::uint16_t>(bits))), value);
    ASSERT_EQ(Half(value).bits, bits);
    ASSERT_EQ(Half(-value).bits, bits | 0x8000);
  }
}

TEST(Half, RoundsToNearestAndTiesToEven) {
  // The last pair is 65504 and what would be 65536, which is infinity.
  for (int bits = 0; bits < 0x7C00; ++bits) {
    const float middle = (half_value(bits) + half_value(bits + 1)) / 2;
    ASSERT_EQ(Half(std::nextafter(middle, 0.0F)).bits, bits);
    ASSERT_EQ(Half(middle).bits, bits + (bits & 1));
    ASSERT_EQ(Half(std::nextafter(middle, kInfinity)).bits, bits + 1);
  }
}

TEST(Half, KeepsInfinityAndNan) {
  EXPECT_EQ(static_cast<float>(Half(-kInfinity)), -kInfinity);
  EXPECT_EQ(static_cast<float>(Half(1e30F)), kInfinity);
  EXPECT_TRUE(std::isnan(static_cast<float>(Half(kNan))));
}

TEST(BFloat16, RoundsToNearestAndTiesToEven) {
  EXPECT_EQ(static_cast<float>(BFloat16(1.007F)), 1.0078125F);
  EXPECT_EQ(static_cast<float>(BFloat16(1.00390625F)), 1.0F);
  EXPECT_EQ(static_cast<float>(BFloat16(1.01171875F)), 1.015625F);
  EXPECT_EQ(static_cast<float>(BFloat16(std::numeric_limits<float>::max())), kInfinity);
}

TEST(BFloat16, ANanWithOnlyLowBitsStaysNan) {
  EXPECT_TRUE(std::isnan(static_cast<float>(BFloat16(std::bit_cast<float>(0x7F800001U)))));
}

TEST(Convert, AFloatTruncatesAndSaturatesInAnInteger) {
  EXPECT_EQ(convert<std::int32_t>(-2.9F), -2);
  EXPECT_EQ(convert<std::int32_t>(2147483648.0F), 2147483647);
  EXPECT_EQ(convert<std::int64_t>(-kInfinity), std::numeric_limits<std::int64_t>::min());
  EXPECT_EQ(convert<std::uint8_t>(-1.0), 0);
  EXPECT_EQ(convert<std::uint8_t>(300.0), 255);
  EXPECT_EQ(convert<std::int32_t>(kNan), 0);
}

TEST(Convert, AnythingButZeroIsTrue) {
  EXPECT_TRUE(convert<bool>(0.25F));
  EXPECT_TRUE(convert<bool>(kNan));
  EXPECT_TRUE(convert<bool>(std::int64_t{256}));
  EXPECT_FALSE(convert<bool>(-0.0));
}

TEST(Scalar, KeepsIntegersThatADoubleCannotHold) {
  constexpr std::int64_t kOdd = (std::int64_t{1} << 53) + 1;
  EXPECT_EQ(convert<std::int64_t>(Scalar(kOdd)), kOdd);
  EXPECT_FALSE(Scalar(std::numeric_limits<std::uint64_t>::max()).is_integer());
}

}  // namespace
}  // namespace taper
