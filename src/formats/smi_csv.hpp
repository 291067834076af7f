#pragma once

#include <string>
#include <vector>

#include "model/snapshot.hpp"

// nvidia-smi's answers to queries, byte for byte.
namespace gpufacts::smi {

enum class Subject { gpus, compute_apps };

std::vector<std::string_view> query_names(Subject subject);
/// Null if no field has that name.
const Field* queried_field(Subject subject, std::string_view name);
/// A field's value from a cell, with its unit or without.
Reading<Value> value_in_cell(std::string_view cell, const Field& field);

struct Query {
  struct Column {
    const Field* field;
    std::string_view header;
  };

  Subject subject = Subject::gpus;
  std::vector<Column> columns{};
  bool with_units = true;

  /// False if no field has that name.
  bool add_column(std::string_view name);
  /// What must be read to answer it.
  [[nodiscard]] FieldSet fields() const;
  [[nodiscard]] std::string header() const;
  [[nodiscard]] std::vector<std::string> rows(const Snapshot& snapshot) const;
};

FieldSet list_fields();
/// The lines of `-L`.
std::vector<std::string> list_gpus(const Snapshot& snapshot);

}  // namespace gpufacts::smi
