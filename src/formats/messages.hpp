#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/fail.hpp"

namespace taper::formats {

/// `text` as one line of valid UTF-8: control characters and stray bytes become \xNN.
std::string printable(std::string_view text);
std::string printable_path(const std::filesystem::path& path);

/// The printable start of text from a file, in quotes.
std::string excerpt(std::string_view text);

/// "1 row" or "3 rows".
std::string counted(std::int64_t count, std::string_view noun);

/// Throws, naming the setting, unless `value` is from `least` to `most`.
void check_range(std::string_view name, std::int64_t value, std::int64_t least, std::int64_t most);

/// Runs `action`, and starts the message of any Error with `context`, unless it already does.
template <class Action>
auto within(std::string_view context, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (message.starts_with(text(context, ": "))) throw;
    fail(context, ": ", message);
  }
}

}  // namespace taper::formats
