#include "tests/support/samples.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <span>

#include "formats/npy.hpp"
#include "tests/support/shared_data.hpp"

namespace taper::test {
namespace {

template <class Sample>
Samples processed_as(const stream::Model& model, const Samples& samples, std::size_t block) {
  const auto inputs = static_cast<std::size_t>(model.input_channels());
  const auto outputs = static_cast<std::size_t>(model.output_channels());
  const std::size_t frames = samples.size() / inputs;
  const std::vector<Sample> input(samples.begin(), samples.end());
  std::vector<Sample> output(frames * outputs);
  stream::Processor processor(model, {.max_block = static_cast<int>(block), .prewarm = false});
  for (std::size_t at = 0; at < frames; at += block) {
    const std::size_t count = std::min(block, frames - at);
    processor.process(std::span(input).subspan(at * inputs, count * inputs),
                      std::span(output).subspan(at * outputs, count * outputs));
  }
  return {output.begin(), output.end()};
}

}  // namespace

Samples noise(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  Samples values(count);
  for (double& value : values) value = static_cast<double>(random() % 129) / 64 - 1;
  return values;
}

Samples processed(const stream::Model& model, const Samples& input, std::size_t block) {
  return model.dtype() == DType::f64 ? processed_as<double>(model, input, block)
                                     : processed_as<float>(model, input, block);
}

testing::AssertionResult all_near(const Samples& actual, const Samples& expected,
                                  double tolerance) {
  if (actual.size() != expected.size() || actual.empty()) {
    return testing::AssertionFailure() << actual.size() << " values for " << expected.size();
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (const double error = std::abs(actual[i] - expected[i]); !(error <= tolerance)) {
      return testing::AssertionFailure() << "value " << i << " is " << actual[i] << ", off by "
                                         << error << " from " << expected[i];
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult matches_published_output(const Samples& output, const std::string& name) {
  // The input starts with this much silence, during which engines differ in how they start.
  constexpr std::ptrdiff_t kLeadIn = 8192;
  Samples expected =
      formats::read_npy(shared_data() / "expected" / (name + ".npy")).to_vector<double>();
  if (output.size() != expected.size()) return all_near(output, expected, 0);
  expected.erase(expected.begin(), expected.begin() + kLeadIn);
  double peak = 1;
  for (const double value : expected) peak = std::max(peak, std::abs(value));
  return all_near({output.begin() + kLeadIn, output.end()}, expected, 1e-4 * peak)
         << " in " << name;
}

}  // namespace taper::test
