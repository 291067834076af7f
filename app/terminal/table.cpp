#include "terminal/table.hpp"

#include <algorithm>
#include <numeric>

namespace gpufacts {

void Table::add_headings(const std::vector<std::string>& headings) {
  Row& row = rows_.emplace_back();
  for (const std::string& heading : headings) row.cells.emplace_back(heading, Tone::title);
}

std::vector<int> Table::widths() const {
  std::vector<int> widest(alignments_.size());
  for (const Row& row : rows_) {
    for (std::size_t column = 0; column + (row.is_open ? 1 : 0) < row.cells.size(); ++column) {
      widest.at(column) = std::max(widest.at(column), row.cells[column].width());
    }
  }
  return widest;
}

void Table::remove_column(std::size_t column) {
  const auto place = static_cast<std::ptrdiff_t>(column);
  alignments_.erase(column, 1);
  gaps_.erase(gaps_.begin() + place);
  for (Row& row : rows_) row.cells.erase(row.cells.begin() + place);
}

int Table::width() const {
  const std::vector<int> all = widths();
  return std::accumulate(all.begin(), all.end(), 0) + std::accumulate(gaps_.begin(), gaps_.end() - 1, 0);
}

Page Table::lay_out(const std::vector<int>& widths) const {
  Page page;
  for (const Row& row : rows_) {
    Line& line = page.emplace_back();
    int start = 0;
    for (std::size_t column = 0; column < row.cells.size(); start += widths[column] + gaps_[column], ++column) {
      const Line& cell = row.cells[column];
      if (cell.width() == 0) continue;
      line.pad_to(start);
      if (row.is_open && column + 1 == row.cells.size()) {
        line.append(cell);
      } else {
        line.append(cell.cut_to(widths[column]).right_aligned(alignments_[column] == 'r' ? widths[column] : 0));
      }
    }
  }
  return page;
}

Page Table::lines() const { return lay_out(widths()); }

Page Table::lines_within(int columns, std::size_t yielding_column) const {
  constexpr int narrowest = 4;
  std::vector<int> fitted = widths();
  int& yielding = fitted.at(yielding_column);
  yielding = std::max(std::min(yielding, narrowest), yielding - std::max(0, width() - columns));
  return cut_to(lay_out(fitted), columns);
}

}  // namespace gpufacts
