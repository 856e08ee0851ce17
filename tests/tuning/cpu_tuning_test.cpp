#include <gtest/gtest.h>

#include <array>
#include <iterator>
#include <set>
#include <sstream>

#include "backends/cpu/tuning.hpp"
#include "taper/taper.hpp"
#include "tests/support/program.hpp"
#include "tests/support/scratch_folder.hpp"

namespace taper::test {
namespace {

namespace fs = std::filesystem;

/// Small whole numbers, on which every method is exact.
std::vector<std::vector<float>> results_on(Device device) {
  manual_seed(1);
  const auto draw = [&](const Shape& shape) {
    return randint(-3, 4, shape, {DType::i32, Device("cpu")}).to(DType::f32).to(device);
  };
  const Tensor filters = draw({16, 1, 3, 3}).with_grad();
  const Tensor y = conv2d(draw({2, 16, 23, 25}), filters, {}, {.padding = 1, .groups = 16});
  const Tensor gradient = backward(y, {.gradient = draw(y.shape())})[filters];
  // A contest runs an epilogue many times, which must not add up.
  const auto fused = compile([&] {
    const Tensor image = conv2d(draw({1, 6, 17, 19}), draw({12, 6, 3, 3})) + 1;
    return std::array{image, matmul(draw({70, 40}), draw({40, 150})) * 2};
  })();
  std::vector<std::vector<float>> results{fused[0].to_vector<float>(), fused[1].to_vector<float>()};
  for (const Tensor& result :
       {y.detach(), gradient, conv2d(draw({1, 3, 33, 35}), draw({5, 3, 3, 3}), draw({5})),
        conv2d(draw({1, 300, 3, 3}), draw({100, 150, 3, 3}), {}, {.groups = 2}),
        conv_transpose2d(draw({1, 8, 15, 16}), draw({8, 9, 3, 3})),
        matmul(draw({40, 70}), draw({70, 81})), matmul(draw({3, 700}), draw({700, 301})),
        matmul(draw({35, 400}), draw({400, 403})), matmul(draw({500, 200}), draw({200, 2})),
        linear(draw({2, 300}), draw({250, 300}), draw({250}))}) {
    results.push_back(result.to_vector<float>());
  }
  return results;
}

/// Rewrites each entry to name the variant in this place, and returns "family variant" for each.
std::set<std::string> make_winners(const ScratchFolder& folder, std::size_t place) {
  std::set<std::string> winners;
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(folder.path()), {})) {
    std::istringstream lines(folder.read(file.filename().string()));
    std::string line;
    for (int i = 0; i < 3; ++i) std::getline(lines, line);
    std::istringstream listed(line.substr(line.find(':') + 1));
    const std::vector<std::string> variants(std::istream_iterator<std::string>(listed), {});
    const std::string& winner = variants[place % variants.size()];
    runtime::DiskCache(folder.path()).store("cpu\n" + line, winner);
    winners.insert(line.substr(0, line.find(' ') + 1) + winner);
  }
  return winners;
}

TEST(CpuTuning, EveryMethodThatCanWinIsRight) {
  const auto expected = results_on(Device("reference"));
  const ScratchFolder folder;
  std::set<std::string> seen;
  for (std::size_t place = 0; place <= 3; ++place) {
    seen.merge(make_winners(folder, place));
    cpu::tuner() = std::make_unique<runtime::Tuner>(
        "cpu", [now = 0.0]() mutable { return ++now; }, runtime::DiskCache(folder.path()));
    const auto actual = results_on(Device("cpu"));
    for (std::size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(actual[i] == expected[i]) << "result " << i << " by variant " << place;
    }
  }
  cpu::tuner().reset();
  EXPECT_EQ(seen, (std::set<std::string>{"conv2d depthwise", "conv2d products", "conv2d winograd",
                                         "conv2d_weight_gradient depthwise",
                                         "conv2d_weight_gradient products", "matmul dotted",
                                         "matmul in_place", "matmul packed"}));
}

bool leaves_winners(std::vector<std::string> arguments, const std::string& setting) {
  const ScratchFolder caches;
  arguments.insert(arguments.end(), {"-B", "cpu", "--budget", "0.001"});
  const Outcome outcome = run_taper(
      arguments, {"XDG_CACHE_HOME=" + caches.path().string(), "TAPER_AUTOTUNE=" + setting});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return fs::exists(caches / "taper/tuning");
}

TEST(CpuTuning, RunsOnlyWhenAskedAndNeverInAStream) {
  EXPECT_FALSE(leaves_winners({"bench", "shapes/matmul_64x64x64"}, ""));
  EXPECT_TRUE(leaves_winners({"bench", "shapes/matmul_64x64x64"}, "1"));
  EXPECT_TRUE(leaves_winners({"bench", "shapes/matmul_64x64x64", "--tune"}, "0"));
  EXPECT_FALSE(leaves_winners({"bench", "layer", "dense", "0.01", "64", "64", "--tune"}, "1"));
}

}  // namespace
}  // namespace taper::test
