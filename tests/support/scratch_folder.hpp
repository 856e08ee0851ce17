#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace taper::test {

/// An empty folder that is removed with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }
  /// The path of a file in the folder.
  std::string operator/(std::string_view name) const { return (path_ / name).string(); }

  /// Creates a file, with any folders above it, and returns its path.
  std::string write(std::string_view name, std::string_view content) const;
  std::string read(std::string_view name) const;

 private:
  std::filesystem::path path_;
};

}  // namespace taper::test
