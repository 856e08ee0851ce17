#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/array.hpp"
#include "formats/network.hpp"

// Each layer as graph nodes, for every reader and the builder. Weights are in PyTorch's layouts.
namespace taper::formats {

using graph::MapOp;

struct WeightAndBias {
  Array weight;
  std::optional<Array> bias{};
};

/// weight [out, in].
Signal dense(const Signal& x, WeightAndBias weights);

/// weight [out, in / groups, taps].
Signal conv1d(const Signal& x, WeightAndBias weights, const graph::CausalConv1d& options = {});

/// weight [in, out / groups, taps]. A frame of the result is `stride` frames of the upsampled
/// signal, one after another.
Signal conv_transpose1d(const Signal& x, const WeightAndBias& weights,
                        const graph::CausalConv1d& options);

struct Conv2dOptions {
  std::int64_t dilation = 1;  ///< In time.
  std::int64_t feature_stride = 1;
  std::int64_t padding_before = 0;  ///< Zero features on each side.
  std::int64_t padding_after = 0;
};

/// weight [out, in, time taps, feature taps]. A frame is [feature][filter].
Signal conv2d(const Signal& x, WeightAndBias weights, const Conv2dOptions& options);

/// What is left out is zero.
struct RecurrentWeights {
  Array weight_ih;
  Array weight_hh;
  std::optional<Array> bias_ih{};
  std::optional<Array> bias_hh{};
  std::optional<Array> initial_hidden{};
  std::optional<Array> initial_cell{};
};

Signal lstm(const Signal& x, RecurrentWeights weights);
Signal gru(const Signal& x, RecurrentWeights weights);

/// Each array has one value a filter, and a frame is [feature][filter].
struct BatchNormWeights {
  Array mean;
  Array variance;
  std::optional<Array> gamma{};
  std::optional<Array> beta{};
  double epsilon = 0;
};

Signal batch_norm(const Signal& x, const BatchNormWeights& weights);

/// `slopes` has one value for all channels, one a channel, or one a filter.
Signal prelu(const Signal& x, const Array& slopes);

Signal softmax(const Signal& x);
Signal hardswish(const Signal& x);
Signal softsign(const Signal& x);

/// The identity from `low` to `high`, and lines of the given slopes beyond them.
struct Clamp {
  double low = -1;
  double high = 1;
  double slope_below = 0;
  double slope_above = 0;
};

Signal hardtanh(const Signal& x, const Clamp& clamp);

Signal map(MapOp op, const Signal& x);
Signal map(MapOp op, const Signal& x, double operand);
/// A signal of one channel is repeated to match the other.
Signal map(MapOp op, const Signal& left, const Signal& right);

inline Signal operator+(const Signal& a, const Signal& b) { return map(MapOp::add, a, b); }
inline Signal operator-(const Signal& a, const Signal& b) { return map(MapOp::sub, a, b); }
inline Signal operator*(const Signal& a, const Signal& b) { return map(MapOp::mul, a, b); }

/// x * factor, which is no node at all for a factor of 1.
Signal scaled(const Signal& x, double factor);

/// x * scale + shift, where `modulation` holds the scales and then, if it is wide enough, the
/// shifts.
Signal film(const Signal& x, const Signal& modulation);

Signal narrow(const Signal& x, std::int64_t start, std::int64_t length);
/// The first (0) or second (1) half of the channels.
Signal half(const Signal& x, int which);
Signal concat(const std::vector<Signal>& parts);

}  // namespace taper::formats
