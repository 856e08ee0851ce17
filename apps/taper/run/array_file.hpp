#pragma once

#include "apps/taper/run/signal_file.hpp"

namespace taper::app {

/// An .npy file of floating point values, [frames] or [frames, channels].
std::unique_ptr<SignalReader> open_array(const std::filesystem::path& path);

/// f32, and [frames] if there is one channel.
std::unique_ptr<SignalWriter> create_array(const std::filesystem::path& path, int channels);

}  // namespace taper::app
