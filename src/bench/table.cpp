#include "bench/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/messages.hpp"

namespace taper::bench {
namespace {

/// On a terminal, where an East Asian character takes two places. fmt tells it only by its padding.
std::size_t shown_width(const std::string& text) {
  return 2 * text.size() - fmt::format("{:{}}", text, text.size()).size();
}

}  // namespace

std::string format_table(const std::vector<Column>& columns,
                         const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::string> lines(rows.size() + 1);
  for (std::size_t column = 0; column < columns.size(); ++column) {
    std::vector<std::string> cells = {columns[column].heading};
    for (const auto& row : rows) cells.push_back(formats::printable(row.at(column)));
    if (std::ranges::count(cells, "") == std::ssize(rows)) continue;

    const std::size_t width = shown_width(std::ranges::max(cells, {}, shown_width));
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::string padding(width - shown_width(cells[i]), ' ');
      lines[i] += columns[column].align == Align::left ? cells[i] + padding : padding + cells[i];
      lines[i] += "  ";
    }
  }
  std::string table;
  for (const std::string& line : lines) {
    table += line.substr(0, line.find_last_not_of(' ') + 1);
    table += '\n';
  }
  return table;
}

}  // namespace taper::bench
