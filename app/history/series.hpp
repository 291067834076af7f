#pragma once

#include <span>

#include "history/database.hpp"
#include "model/record.hpp"

// The readings that are stored for each second, as columns of small whole numbers.
namespace gpufacts::history {

struct Column {
  /// What a minute keeps of its seconds.
  enum class Summary { mean_and_highest, highest, any_bit };

  const Field& field;
  /// What a stored 1 stands for, in the field's unit.
  double step = 1;
  Summary summary = Summary::mean_and_highest;

  [[nodiscard]] Cell packed(const Reading<Value>& reading) const;
  [[nodiscard]] Value unpacked(double stored) const;
  /// Both are quoted for SQL. Only a minute has the second.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string name_of_highest() const;
};

/// The columns of one kind of thing. It has a table of seconds and one of minutes, each with a view in base units.
struct Series {
  std::string_view name;
  /// What tells the rows of one time apart, each after a comma.
  std::string_view keys;
  std::span<const Column> columns;

  [[nodiscard]] std::string seconds_table() const;
  [[nodiscard]] std::string minutes_table() const;
  /// Of the columns, each after a comma.
  [[nodiscard]] std::string names() const;
  [[nodiscard]] std::string schema() const;
  /// Takes the time, the keys, the reasons' id and the columns.
  [[nodiscard]] std::string insertion() const;
  /// Takes the start of a minute, and makes its rows anew from its seconds.
  [[nodiscard]] std::string roll_up() const;
};

Series host_series();
Series gpu_series();
Series process_series();
inline std::array<Series, 3> all_series() { return {host_series(), gpu_series(), process_series()}; }

/// In the place of a MIG instance's index.
inline constexpr std::int64_t no_instance = -1;

/// What is stored once for each process.
std::span<const Field* const> process_description();
std::string process_description_names();

Cell cell_of(const Reading<Value>& reading);
/// Nothing for NULL.
std::optional<Value> value_in(const Row& row, int column, const Field& field);

}  // namespace gpufacts::history
