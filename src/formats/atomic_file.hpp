#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "taper/error.hpp"

namespace taper::formats {

/// A write that began and could not finish, as on a full disk.
class WriteError : public Error {
 public:
  using Error::Error;
};

/// New content for a file, which takes its place all at once or not at all. It is written beside
/// the destination, and removed again unless commit() succeeds. A link is followed, permissions
/// are kept, and a device, pipe or open descriptor, which cannot be replaced, is written
/// directly. Errors give the destination's name.
class AtomicFile {
 public:
  /// Throws a plain Error if nothing can be written there; the rest throw WriteError.
  explicit AtomicFile(const std::filesystem::path& destination);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  /// Makes the next write go over the start, for a header that is known last.
  void rewind();
  /// Where the new content is, for a library that opens files itself. It must have closed the file
  /// by the time of commit().
  const std::filesystem::path& draft() const { return draft_; }

  void commit();

  [[noreturn]] void fail_to_write(std::string_view reason) const;

 private:
  std::string message(std::string_view reason) const;

  std::filesystem::path name_;
  std::filesystem::path destination_;
  std::filesystem::path draft_;
  std::ofstream stream_;
  std::streampos start_ = 0;
};

/// Creates or replaces a file through an AtomicFile.
void write_file(const std::filesystem::path& path, std::string_view content);

}  // namespace taper::formats
