#pragma once

#include <string_view>

#include "apps/taper/run/signal_file.hpp"

namespace taper::app {

/// Anything that libsndfile reads. Warns at the end of a file that is empty or cut short.
std::unique_ptr<SignalReader> open_audio(const std::filesystem::path& path);

/// `extension` is in lower case, with its dot. Warns at commit() if samples were clipped.
std::unique_ptr<SignalWriter> create_audio(const std::filesystem::path& path,
                                           std::string_view extension, const SignalFormat& format);

}  // namespace taper::app
