#pragma once

#include <cstdint>

// Ops on signals: [frames, channels], with zeros before the first frame.
namespace taper::graph {

/// x [T, in], weight [out, in / groups, K], (bias [out]) -> y [T, out]. Tap k reads the frame
/// (K - 1 - k) * dilation before.
struct CausalConv1d {
  std::int64_t dilation = 1;
  std::int64_t groups = 1;
  /// Frames 0, stride, 2 * stride... are computed, and each is held until the next.
  std::int64_t stride = 1;
};

/// x [T, features * in], weight [out, in, Kt, Kf], (bias [out]) -> y [T, output_features * out].
/// A frame is [feature][filter]. Time is causal, as in CausalConv1d; output feature f reads input
/// features from f * feature_stride - feature_padding on, with zeros outside the range.
struct CausalConv2d {
  std::int64_t dilation = 1;
  std::int64_t feature_stride = 1;
  std::int64_t feature_padding = 0;
  std::int64_t output_features = 1;
};

}  // namespace taper::graph
