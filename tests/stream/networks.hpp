#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "base/function_ref.hpp"
#include "formats/layers.hpp"

// Small seeded networks, and a way to feed them.
namespace taper::test {

using formats::ModelFile;
using formats::Signal;

ModelFile network(std::int64_t inputs, FunctionRef<Signal(const Signal&)> layers);

/// Layers whose weights keep a signal near unit size.
class RandomLayers {
 public:
  explicit RandomLayers(unsigned seed = 1) : generator_(seed) {}

  /// From `low` to `high`, both included.
  std::int64_t integer(std::int64_t low, std::int64_t high);
  /// Uniform in [-bound, bound), and exact in f32.
  std::vector<double> values(std::int64_t count, double bound = 1);
  Array array(const Shape& shape, double bound = 1);

  Signal dense(const Signal& x, std::int64_t outputs);
  Signal conv1d(const Signal& x, std::int64_t outputs, std::int64_t taps,
                const graph::CausalConv1d& options = {});
  Signal lstm(const Signal& x, std::int64_t units);
  Signal gru(const Signal& x, std::int64_t units);
  Signal batch_norm(const Signal& x);
  /// Dilated convolutions with a condition, residual paths and a summed head.
  Signal wavenet(const Signal& x, std::int64_t channels, int layers);

 private:
  formats::RecurrentWeights recurrent(const Signal& x, std::int64_t gates, std::int64_t units);

  std::mt19937 generator_;
};

/// Calls process(input, output, frames) on blocks whose lengths go round `blocks`. Each call has
/// buffers of its own, so that a sanitizer sees any access beyond them.
template <class T, class Process>
std::vector<T> in_blocks(std::span<const T> input, std::size_t inputs, std::size_t outputs,
                         const std::vector<std::size_t>& blocks, Process process) {
  std::vector<T> result;
  for (std::size_t i = 0; !input.empty(); ++i) {
    const std::size_t frames = std::min(blocks[i % blocks.size()], input.size() / inputs);
    const std::vector<T> source(input.data(), input.data() + frames * inputs);
    std::vector<T> target(frames * outputs);
    process(std::span(source), std::span(target), frames);
    result.insert(result.end(), target.begin(), target.end());
    input = input.subspan(source.size());
  }
  return result;
}

/// Infinite if the lengths differ or a value is NaN.
double largest_difference(std::span<const double> actual, std::span<const double> expected);

template <class T>
std::vector<double> widened(const std::vector<T>& values) {
  return {values.begin(), values.end()};
}

}  // namespace taper::test
