#pragma once

#include <cstdint>

#include "formats/json.hpp"
#include "formats/layers.hpp"

namespace taper::formats::nam {

/// A number of channels as the file stores them, and how many of the first are kept by slimming.
struct Width {
  Width() = default;
  Width(std::int64_t whole) : stored(whole), kept(whole) {}
  Width(std::int64_t whole, std::int64_t slimmed) : stored(whole), kept(slimmed) {}

  Width times(std::int64_t factor) const { return {stored * factor, kept * factor}; }

  std::int64_t stored = 0;
  std::int64_t kept = 0;
};

struct ConvSettings {
  Width in;
  Width out;
  std::int64_t taps = 1;
  std::int64_t dilation = 1;
  std::int64_t groups = 1;
  bool bias = true;
};

/// A convolution with its weights, since the file's order is not the order of use.
struct Conv {
  Signal operator()(const Signal& x) const { return conv1d(x, weights, options); }

  WeightAndBias weights;
  graph::CausalConv1d options;
};

/// A model's flat list of weights, read from front to back.
class Weights {
 public:
  explicit Weights(const Json& list);

  /// Throws, before it allocates, if the list is too short.
  Array take(const Shape& shape);
  double take_number();
  Conv take_conv(const ConvSettings& settings);

  void require_all_taken() const;

 private:
  Json list_;
  Array values_;
  std::int64_t taken_ = 0;
};

}  // namespace taper::formats::nam
