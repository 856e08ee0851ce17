#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "taper/taper.hpp"

namespace taper::test {
namespace {

constexpr std::int64_t kSamples = 20'000;

/// Special values, then by turns any bits at all and a number between -reach and reach.
template <class T>
std::vector<T> arguments(T reach) {
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  std::vector<T> values{Limits::quiet_NaN()};
  for (const T x :
       {T{0}, T{0.5}, T{1}, T{2}, T{3}, Limits::min(), Limits::max(), Limits::infinity()}) {
    values.insert(values.end(), {x, -x});
  }
  std::mt19937_64 random(static_cast<std::uint64_t>(reach));
  while (std::ssize(values) < kSamples) {
    const T any = std::bit_cast<T>(static_cast<Bits>(random()));
    if (std::isnormal(any)) values.push_back(any);
    values.push_back(std::uniform_real_distribution<T>(-reach, reach)(random));
  }
  values.resize(kSamples);
  return values;
}

/// In units of the last place. Subnormal results may be flushed.
template <class T>
double error_of(T actual, long double exact) {
  const auto rounded = static_cast<T>(exact);
  if (std::isnan(rounded) || std::isnan(actual))
    return std::isnan(rounded) == std::isnan(actual) ? 0 : 1e9;
  if (actual == rounded || std::abs(actual - exact) <= std::numeric_limits<T>::min()) return 0;
  if (std::isinf(rounded) || rounded == 0) return 1e9;
  return static_cast<double>(
      std::abs(actual - exact) /
      std::ldexp(1.0L, std::ilogb(rounded) + 1 - std::numeric_limits<T>::digits));
}

template <class T>
class GpuMath : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!Device("webgpu").supports(kDTypeOf<T>)) GTEST_SKIP() << "the adapter lacks the dtype";
  }
  static Tensor upload(const std::vector<T>& values) {
    return from_data(values, {std::ssize(values)}, {.device = Device("webgpu")});
  }
};

using Reals = ::testing::Types<float, double>;
TYPED_TEST_SUITE(GpuMath, Reals);

TYPED_TEST(GpuMath, FunctionsAreWithinFourUlpEverywhere) {
  using T = TypeParam;
  struct Function {
    const char* name;
    Tensor (*on_device)(Tensor);
    long double (*exact)(long double);
    T reach;
  };
  const T exp_reach = std::log(std::numeric_limits<T>::max()) + 2;
  for (const Function& f : std::initializer_list<Function>{{"exp", exp, expl, exp_reach},
                                                           {"expm1", expm1, expm1l, 3},
                                                           {"log", log, logl, 3},
                                                           {"log1p", log1p, log1pl, 2},
                                                           {"tanh", tanh, tanhl, 4},
                                                           {"erf", erf, erfl, 5},
                                                           {"sin", sin, sinl, 500},
                                                           {"cos", cos, cosl, 500}}) {
    const std::vector<T> x = arguments(f.reach);
    const std::vector<T> y = f.on_device(this->upload(x)).template to_vector<T>();
    double worst = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double error = error_of(y[i], f.exact(x[i]));
      worst = std::max(worst, error);
      ASSERT_LE(error, 4) << f.name << '(' << x[i] << ") is " << y[i];
    }
    this->RecordProperty(f.name, std::to_string(worst));
  }
}

// Rounding the logarithm costs more as the result nears the ends of the range.
TYPED_TEST(GpuMath, PowIsWithinFourUlpPlusOneForEachFactorOfABillion) {
  using T = TypeParam;
  constexpr std::size_t kSpecials = 17;
  std::vector<T> x = arguments<T>(3);
  std::vector<T> y = arguments<T>(100);
  const std::vector<T> specials(x.begin(), x.begin() + kSpecials);
  for (std::size_t i = 0; i < kSpecials * kSpecials; ++i) {
    x[i] = specials[i / kSpecials];
    y[i] = specials[i % kSpecials];
  }
  const std::vector<T> z = pow(this->upload(x), this->upload(y)).template to_vector<T>();
  for (std::size_t i = 0; i < x.size(); ++i) {
    const long double exact = powl(x[i], y[i]);
    const double decades = std::isnormal(static_cast<T>(exact))
                               ? std::abs(std::log10(std::abs(static_cast<double>(exact))))
                               : 0;
    ASSERT_LE(error_of(z[i], exact), 4 + (decades / 9))
        << "pow(" << x[i] << ", " << y[i] << ") is " << z[i];
  }
}

TEST(GpuHalves, RoundAsOnTheHost) {
  std::vector<float> values;
  // Every 16-bit prefix, with each tail that matters to a tie in either format.
  for (std::uint32_t high = 0x0080; high < 0x10000; ++high) {
    for (const std::uint32_t low :
         {0x0000, 0x0FFF, 0x1000, 0x1001, 0x3000, 0x7FFF, 0x8000, 0xF000}) {
      values.push_back(std::bit_cast<float>((high << 16U) | low));
    }
  }
  const Tensor host = from_data(values, {std::ssize(values)}, {.device = Device("cpu")});
  for (const DType dtype : {DType::f16, DType::bf16}) {
    const Tensor actual = host.to(Device("webgpu")).to(dtype).to(DType::f32).to(host.device());
    const Tensor expected = host.to(dtype).to(DType::f32);
    EXPECT_TRUE(((actual == expected) | (isnan(actual) & isnan(expected))).all().item<bool>())
        << dtype;
  }
}

}  // namespace
}  // namespace taper::test
