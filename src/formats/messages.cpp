#include "formats/messages.hpp"

#include <algorithm>
#include <bit>

namespace taper::formats {
namespace {

/// The length of the character that starts `text`, or 0 for a control character or a stray byte.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (lead < 0xC2 || lead > 0xF4 || length > text.size()) return 0;
  const auto continues = [](unsigned char byte) { return std::countl_one(byte) == 1; };
  if (!std::ranges::all_of(text.substr(1, length - 1), continues)) return 0;

  // These lead bytes also start control characters, overlong forms, surrogates or no character.
  const auto second = static_cast<unsigned char>(text[1]);
  const bool excluded = ((lead == 0xC2 || lead == 0xE0) && second < 0xA0) ||
                        (lead == 0xED && second >= 0xA0) || (lead == 0xF0 && second < 0x90) ||
                        (lead == 0xF4 && second >= 0x90);
  return excluded ? 0 : length;
}

}  // namespace

std::string printable(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string result;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    const auto byte = static_cast<unsigned char>(text[0]);
    result += text.substr(0, length);
    if (length == 0) result += {'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string printable_path(const std::filesystem::path& path) {
  const std::u8string name = path.u8string();
  return printable({reinterpret_cast<const char*>(name.data()), name.size()});
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  return '\'' + printable(text.substr(0, kLongest)) + (text.size() > kLongest ? "...'" : "'");
}

std::string counted(std::int64_t count, std::string_view noun) {
  return text(count, ' ', noun, count == 1 ? "" : "s");
}

void check_range(std::string_view name, std::int64_t value, std::int64_t least, std::int64_t most) {
  if (value < least || value > most) {
    fail(name, " is ", value, ", outside the limits of ", least, " to ", most);
  }
}

}  // namespace taper::formats
