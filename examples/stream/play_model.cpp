// Plays a tone through a model, block by block as an audio callback would, and prints the level of
// what comes out. It links Taper::stream and nothing else.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <vector>

#include <taper/stream.hpp>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: play_model MODEL\n");
    return 2;
  }
  try {
    constexpr int kRate = 48000;
    constexpr int kBlock = 64;
    const auto model = taper::stream::Model::load(argv[1]);
    taper::stream::Processor voice(model, {.sample_rate = kRate, .max_block = kBlock});
    const auto inputs = static_cast<std::size_t>(model.input_channels());
    std::vector<float> input(kBlock * inputs);
    std::vector<float> output(kBlock * static_cast<std::size_t>(model.output_channels()));

    float peak = 0;
    for (std::size_t start = 0; start < kRate; start += kBlock) {
      for (std::size_t i = 0; i < input.size(); ++i) {
        const std::size_t frame = start + i / inputs;
        const double turns = 440 * static_cast<double>(frame) / kRate;
        input[i] = static_cast<float>(0.25 * std::sin(2 * std::numbers::pi * turns));
      }
      voice.process(input, output);  // No allocation, lock or system call.
      for (const float sample : output) peak = std::max(peak, std::abs(sample));
    }
    std::printf("a 440 Hz tone of peak 0.250 comes out with peak %.3f\n", peak);
    return 0;
  } catch (const taper::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
