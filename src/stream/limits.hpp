#pragma once

#include <cstdint>

// What the planner refuses to go beyond. Within these, every offset fits an int.
namespace taper::stream {

inline constexpr std::int64_t kMaxChannels = 1 << 16;
/// Of one convolution: how many frames it looks back, and its stride.
inline constexpr std::int64_t kMaxDelay = 1 << 22;
/// Multiply-adds in a frame, and so the weights in a plan.
inline constexpr std::int64_t kMaxWeights = 1 << 25;
/// Values in a processor's arena.
inline constexpr std::int64_t kMaxArena = 1 << 26;
/// Running rate over training rate, for the delay correction of recurrent layers.
inline constexpr double kMaxRecurrentDelay = 64;

}  // namespace taper::stream
