// The example plug-in in a real host, which finds it and its ports through the bundle's Turtle.

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sndfile.h>

#include <cmath>
#include <filesystem>

#include "tests/support/program.hpp"
#include "tests/support/samples.hpp"
#include "tests/support/scratch_folder.hpp"

namespace taper::test {
namespace {

class Lv2Apply : public testing::Test {
 protected:
  void SetUp() override {
    constexpr int kNotFound = 127;
    if (run_command({"lv2apply", "--version"}).status == kNotFound) {
      GTEST_SKIP() << "needs lv2apply, from lilv";
    }
  }

  Samples applied(const Samples& input, int rate, const std::string& knob) const {
    SF_INFO info{};
    info.format = SF_FORMAT_WAV | SF_FORMAT_FLOAT;
    info.channels = 1;
    info.samplerate = rate;
    SNDFILE* file = sf_open((folder / "in.wav").c_str(), SFM_WRITE, &info);
    sf_write_double(file, input.data(), std::ssize(input));
    sf_close(file);

    const Outcome outcome = run_command({"lv2apply", "-i", folder / "in.wav", "-o",
                                         folder / "out.wav", "-c", "knob1", knob, "urn:taper:amp"},
                                        environment());
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    file = sf_open((folder / "out.wav").c_str(), SFM_READ, &info);
    Samples output(input.size());
    output.resize(static_cast<std::size_t>(sf_read_double(file, output.data(), info.frames)));
    sf_close(file);
    return output;
  }

  static std::vector<std::string> environment() {
    const std::filesystem::path bundles = std::filesystem::path(TAPER_AMP).parent_path();
    std::vector<std::string> settings = {"LV2_PATH=" + bundles.parent_path().string()};
    // A plug-in built with AddressSanitizer needs its runtime, which the host does not link.
    if (Dl_info runtime{}; dladdr(dlsym(RTLD_DEFAULT, "__asan_init"), &runtime) != 0) {
      settings.push_back(std::string("LD_PRELOAD=") + runtime.dli_fname);
      settings.emplace_back("ASAN_OPTIONS=detect_leaks=0");
    }
    return settings;
  }

  ScratchFolder folder;
};

Samples overdriven(Samples samples, double knob) {
  for (double& x : samples) x = (std::tanh(8 * x + knob) + std::tanh(8 * x - knob)) / 4;
  return samples;
}

TEST_F(Lv2Apply, PlaysTheBundledModelWithItsKnob) {
  EXPECT_TRUE(all_near(applied(noise(500), 48000, "0.9"), overdriven(noise(500), 0.9), 1e-6));
}

TEST_F(Lv2Apply, PlaysItAtAnotherRateAfterTheLatency) {
  const auto swell = [](int delay) {
    Samples samples(1000);
    for (int t = 0; t < 600; ++t) samples[t + delay] = std::pow(std::sin(t * M_PI / 200), 3) / 4;
    return samples;
  };
  EXPECT_TRUE(all_near(applied(swell(0), 44100, "0"), overdriven(swell(108), 0), 1e-4));
}

}  // namespace
}  // namespace taper::test
