#pragma once

#include <filesystem>
#include <string_view>

namespace taper::app {

/// A file that is written under another name and takes its own only when whole, so that a failed
/// run leaves what was there. A device or a pipe is written directly.
class OutputFile {
 public:
  /// Throws if nothing can be written there.
  explicit OutputFile(const std::filesystem::path& destination);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// Where to write.
  const std::filesystem::path& draft() const { return draft_; }
  void commit();

 private:
  std::filesystem::path destination_;
  std::filesystem::path draft_;
};

/// Writes a whole file through an OutputFile.
void write_file(const std::filesystem::path& destination, std::string_view content);

}  // namespace taper::app
