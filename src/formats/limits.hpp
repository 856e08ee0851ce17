#pragma once

#include <cstdint>

// What a file may ask for. Together these keep a refusal within a second and 100 MB, and every
// product of sizes far from overflow. docs/model-formats.md states them.
namespace taper::formats {

inline constexpr std::int64_t kMaxJsonBytes = 16 << 20;
inline constexpr std::int64_t kMaxJsonValues = 1'000'000;
inline constexpr std::int64_t kMaxJsonStringBytes = 1 << 20;
inline constexpr std::int64_t kMaxJsonDepth = 64;
inline constexpr std::int64_t kMaxStateDictBytes = 64 << 20;
inline constexpr std::int64_t kMaxTensors = 1 << 15;

inline constexpr std::int64_t kMaxNodes = 1 << 14;
inline constexpr std::int64_t kMaxWeights = 1 << 24;
/// Of one signal, and of all a model's signals together.
inline constexpr std::int64_t kMaxChannels = 1 << 14;
inline constexpr std::int64_t kMaxTotalChannels = 1 << 20;
/// In frames.
inline constexpr std::int64_t kMaxReceptiveField = 1 << 20;
/// Past samples that all the convolutions keep.
inline constexpr std::int64_t kMaxHistory = 1 << 24;

inline constexpr double kMinSampleRate = 1;
inline constexpr double kMaxSampleRate = 1'536'000;

}  // namespace taper::formats
