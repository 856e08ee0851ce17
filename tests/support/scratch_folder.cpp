#include "tests/support/scratch_folder.hpp"

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/fail.hpp"

namespace taper::test {

ScratchFolder::ScratchFolder() {
  std::string pattern = (std::filesystem::temp_directory_path() / "taper-test-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) fail("cannot create ", pattern);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() { std::filesystem::remove_all(path_); }

std::string ScratchFolder::write(std::string_view name, std::string_view content) const {
  std::filesystem::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << content;
  return *this / name;
}

std::string ScratchFolder::read(std::string_view name) const {
  const std::ifstream file(path_ / name, std::ios::binary);
  if (!file) fail("cannot read ", *this / name);
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

}  // namespace taper::test
