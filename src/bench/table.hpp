#pragma once

#include <string>
#include <vector>

namespace taper::bench {

enum class Align { left, right };

struct Column {
  std::string heading;
  Align align = Align::left;
};

/// Text in aligned columns, one line a row. A column with nothing in it is left out, and a control
/// character in a cell is shown as '?', since cells hold file names and other libraries' messages.
std::string format_table(const std::vector<Column>& columns,
                         std::vector<std::vector<std::string>> rows);

/// With control characters shown as '?'.
std::string printable(std::string text);

}  // namespace taper::bench
