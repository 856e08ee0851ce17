#include "formats/atomic_file.hpp"

#include <random>
#include <system_error>

#include "formats/input_file.hpp"
#include "formats/messages.hpp"

namespace taper::formats {

namespace fs = std::filesystem;

namespace {

bool names_a_descriptor(const fs::path& path) {
  return path == "/dev/stdout" || path == "/dev/stderr" || path.parent_path() == "/dev/fd" ||
         path.parent_path() == "/proc/self/fd";
}

}  // namespace

AtomicFile::AtomicFile(const fs::path& destination)
    : name_(destination), destination_(destination), draft_(destination) {
  std::error_code error;
  const fs::file_status status = fs::status(destination, error);
  if (fs::is_directory(status) || !destination.has_filename()) {
    fail(message("expected a file, not a folder"));
  }
  if (fs::is_regular_file(status) && names_a_descriptor(destination)) {
    // The shell has opened it, perhaps to add to a log, so what it holds must stay.
    stream_.open(destination, std::ios::binary | std::ios::in | std::ios::ate);
    if (!stream_) fail(message(system_reason()));
    start_ = stream_.tellp();
    return;
  }
  if (fs::is_regular_file(status)) {
    // Renaming would replace even a file that is protected from writing.
    if (!std::ofstream(destination, std::ios::app)) fail(message(system_reason()));
    destination_ = fs::canonical(destination, error);
    if (error) fail(message(error.message()));
  }
  if (fs::is_regular_file(status) || !fs::exists(status)) {
    std::random_device random;
    draft_ = destination_.parent_path() / text(".taper-", random(), '-', random(), ".part");
  }
  stream_.open(draft_, std::ios::binary);
  if (!stream_) fail(message(system_reason()));
  // Best effort: some file systems have no permissions.
  if (fs::is_regular_file(status)) fs::permissions(draft_, status.permissions(), error);
}

AtomicFile::~AtomicFile() {
  stream_.close();
  std::error_code already_gone;
  if (draft_ != destination_) fs::remove(draft_, already_gone);
}

void AtomicFile::write(std::string_view bytes) {
  stream_.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  if (!stream_) fail_to_write(system_reason());
}

void AtomicFile::rewind() {
  if (!stream_.seekp(start_)) fail_to_write(system_reason());
}

void AtomicFile::commit() {
  stream_.close();
  if (!stream_) fail_to_write(system_reason());
  std::error_code error;
  if (draft_ != destination_) fs::rename(draft_, destination_, error);
  if (error) fail_to_write(error.message());
}

void AtomicFile::fail_to_write(std::string_view reason) const { throw WriteError(message(reason)); }

std::string AtomicFile::message(std::string_view reason) const {
  return text("cannot write '", printable_path(name_), "': ", reason);
}

void write_file(const fs::path& path, std::string_view content) {
  AtomicFile file(path);
  file.write(content);
  file.commit();
}

}  // namespace taper::formats
