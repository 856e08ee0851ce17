#include "apps/taper/output_file.hpp"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <random>
#include <stdexcept>

#include "base/fail.hpp"

namespace taper::app {

namespace fs = std::filesystem;

OutputFile::OutputFile(const fs::path& destination)
    : destination_(destination), draft_(destination) {
  std::error_code absent;
  const fs::file_status status = fs::status(destination, absent);
  if (fs::is_directory(status) || !destination.has_filename()) {
    fail("cannot write '", destination.string(), "': expected a file, not a folder");
  }
  if (fs::is_other(status)) return;

  // A link keeps pointing at the file, and the file keeps its permissions.
  if (fs::exists(status)) destination_ = fs::canonical(destination);
  draft_ = destination_.parent_path() / text(".taper-", std::random_device()(), ".part");
  if (!std::ofstream(draft_)) {
    fail("cannot write '", destination.string(), "': ", std::strerror(errno));
  }
  if (fs::exists(status)) fs::permissions(draft_, status.permissions(), absent);
}

OutputFile::~OutputFile() {
  std::error_code already_gone;
  if (draft_ != destination_) fs::remove(draft_, already_gone);
}

void OutputFile::commit() {
  if (draft_ != destination_) fs::rename(draft_, destination_);
}

void write_file(const fs::path& destination, std::string_view content) {
  OutputFile file(destination);
  std::ofstream out(file.draft(), std::ios::binary);
  out << content;
  out.close();
  if (!out) {
    throw std::runtime_error(
        text("cannot write '", destination.string(), "': ", std::strerror(errno)));
  }
  file.commit();
}

}  // namespace taper::app
