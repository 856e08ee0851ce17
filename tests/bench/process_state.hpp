#pragma once

#include <fstream>
#include <string>

namespace taper::test {

/// The letter that Linux gives a process: 'T' if it is stopped, 'Z' once it has ended.
inline char process_state(int id) {
  std::string line;
  std::getline(std::ifstream("/proc/" + std::to_string(id) + "/stat"), line);
  return line.empty() ? 'Z' : line[line.rfind(')') + 2];
}

}  // namespace taper::test
