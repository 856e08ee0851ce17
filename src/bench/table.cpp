#include "bench/table.hpp"

#include <algorithm>
#include <cctype>

namespace taper::bench {
namespace {

std::ptrdiff_t code_points(const std::string& utf8) {
  return std::ranges::count_if(utf8, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
}

}  // namespace

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char byte) { return std::iscntrl(byte) != 0; }, '?');
  return text;
}

std::string format_table(const std::vector<Column>& columns,
                         std::vector<std::vector<std::string>> rows) {
  std::vector<std::string> lines(rows.size() + 1);
  for (std::size_t column = 0; column < columns.size(); ++column) {
    std::vector<std::string> cells = {columns[column].heading};
    for (auto& row : rows) cells.push_back(printable(std::move(row.at(column))));
    if (std::ranges::count(cells, "") == std::ssize(rows)) continue;

    const std::ptrdiff_t width = code_points(std::ranges::max(cells, {}, code_points));
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::string padding(width - code_points(cells[i]), ' ');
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
