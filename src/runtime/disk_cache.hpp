#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace taper::runtime {

/// Keeps values that are slow to work out between runs, one file for each. Any number of threads
/// and processes may share a folder. A file that is damaged, or from another version of Taper,
/// counts as absent, and a value that cannot be written is forgotten.
class DiskCache {
 public:
  /// An empty path keeps nothing.
  explicit DiskCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// The folder taper/NAME in XDG_CACHE_HOME, or else in ~/.cache.
  static DiskCache of_user(std::string_view name);

  std::optional<std::string> load(std::string_view key) const;
  void store(std::string_view key, std::string_view value) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace taper::runtime
