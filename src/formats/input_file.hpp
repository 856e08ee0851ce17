#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>

// Errors give the cause, and leave it to the caller to name the file.
namespace taper::formats {

/// Opens a file to read its bytes.
std::ifstream open_file(const std::filesystem::path& path);

/// The whole of a file or a pipe, which is refused if it is longer than `most_bytes`.
std::string read_file(const std::filesystem::path& path, std::int64_t most_bytes);

void check_file_size(std::uintmax_t bytes, std::int64_t most_bytes);

/// What errno says went wrong.
std::string system_reason();

}  // namespace taper::formats
