#pragma once

#include <vector>

#include "formats/json_part.hpp"

// A long table of numbers, with each column packed into one text:
//   {"rows": 3, "start": "0 0.2 0.4", "watts": "71.5 - 640", "seconds": "0.2", "gpm_seconds": "=seconds"}
// "-" is no value, a single number stands for every row, and "=" names an equal column. As JSON numbers, a long run
// on eight GPUs would be more values than a file may have.
namespace gpufacts {

class TableWriter {
 public:
  void next_row();
  /// Every row must give the same columns in the same order.
  void operator()(std::string_view name, std::optional<double> value);
  template <std::integral Whole>
  void operator()(std::string_view name, Whole value) {
    (*this)(name, static_cast<double>(value));
  }
  void or_zero(std::string_view name, double value) { (*this)(name, value); }

  [[nodiscard]] Json done() const;

 private:
  struct Column {
    std::string name;
    std::vector<std::optional<double>> values{};
  };

  std::vector<Column> columns_;
  std::size_t rows_ = 0;
  std::size_t next_column_ = 0;
};

class TableReader {
 public:
  explicit TableReader(const JsonPart& table) : table_(table), rows_(table_["rows"].whole<std::size_t>()) {}

  [[nodiscard]] std::size_t rows() const { return rows_; }
  void next_row() {
    ++row_;
    next_column_ = 0;
  }

  /// Every row must ask for the same columns in the same order.
  void operator()(std::string_view name, std::optional<double>& value);
  void operator()(std::string_view name, double& value);
  template <std::integral Whole>
  void operator()(std::string_view name, Whole& value) {
    value = whole_in(name);
  }
  /// For a column that an older file may lack.
  void or_zero(std::string_view name, double& value);

 private:
  using Column = std::vector<std::optional<double>>;
  [[nodiscard]] Column parse(std::string_view name) const;
  std::uint32_t whole_in(std::string_view name);

  JsonPart table_;
  std::size_t rows_;
  std::size_t row_ = 0;
  std::vector<Column> columns_;
  std::size_t next_column_ = 0;
};

/// Refuses a number so large that sums and ratios of such numbers could overflow, and takes one as small for 0.
double bounded(double number, const JsonPart& where);

}  // namespace gpufacts
