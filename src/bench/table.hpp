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
/// character in a cell is escaped, since cells hold file names and other libraries' messages.
std::string format_table(const std::vector<Column>& columns,
                         const std::vector<std::vector<std::string>>& rows);

}  // namespace taper::bench
