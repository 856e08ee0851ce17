#include "formats/input_file.hpp"

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/fail.hpp"

namespace taper::formats {

std::string system_reason() { return std::generic_category().message(errno); }

std::ifstream open_file(const std::filesystem::path& path) {
  std::error_code unknown;
  if (std::filesystem::is_directory(path, unknown)) fail("this is a folder, not a file");
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("cannot open the file: ", system_reason());
  return file;
}

void check_file_size(std::uintmax_t bytes, std::int64_t most_bytes) {
  if (std::cmp_greater(bytes, most_bytes)) {
    fail("the file is larger than the limit of ", most_bytes >> 20, " MiB");
  }
}

std::string read_file(const std::filesystem::path& path, std::int64_t most_bytes) {
  std::ifstream file = open_file(path);
  std::string content;
  std::error_code is_pipe;
  if (const std::uintmax_t size = std::filesystem::file_size(path, is_pipe); !is_pipe) {
    check_file_size(size, most_bytes);
    content.reserve(size);
  }
  std::array<char, 16384> chunk{};
  while (file) {
    file.read(chunk.data(), chunk.size());
    const auto count = static_cast<std::size_t>(file.gcount());
    check_file_size(content.size() + count, most_bytes);
    content.append(chunk.data(), count);
  }
  if (file.bad()) fail("cannot read the file: ", system_reason());
  return content;
}

}  // namespace taper::formats
