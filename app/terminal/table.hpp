#pragma once

#include <vector>

#include "terminal/line.hpp"

namespace gpufacts {

/// Columns as wide as their widest cell.
class Table {
 public:
  /// One letter for each column: l to align it left, r to align it right.
  explicit Table(std::string alignments) : alignments_(std::move(alignments)) {}

  void add_headings(const std::vector<std::string>& headings);
  void add_row(std::vector<Line> cells) { rows_.push_back({std::move(cells)}); }
  /// A row whose last cell runs on over the remaining columns and widens none.
  void add_open_row(std::vector<Line> cells) { rows_.push_back({std::move(cells), true}); }

  /// Leave one space instead of two: between all columns, or after this one.
  void tighten() { gaps_.assign(gaps_.size(), 1); }
  void tighten_after(std::size_t column) { gaps_.at(column) = 1; }

  /// Every row must have it.
  void remove_column(std::size_t column);

  [[nodiscard]] int width() const;
  [[nodiscard]] Page lines() const;
  /// Cuts the cells of one column as far as needed for the table to fit.
  [[nodiscard]] Page lines_within(int columns, std::size_t yielding_column) const;

 private:
  struct Row {
    std::vector<Line> cells;
    bool is_open = false;
  };
  [[nodiscard]] std::vector<int> widths() const;
  [[nodiscard]] Page lay_out(const std::vector<int>& widths) const;

  std::string alignments_;
  std::vector<Row> rows_;
  std::vector<int> gaps_ = std::vector<int>(alignments_.size(), 2);  // after each column
};

}  // namespace gpufacts
