#pragma once

#include <string>
#include <vector>

#include "model/snapshot.hpp"

// nvidia-smi's answers to queries, byte for byte.
namespace gpufacts::smi {

enum class Subject { gpus, compute_apps };

/// The field that a query means by this name, or null.
const Field* queried_field(Subject subject, std::string_view name);
std::vector<std::string_view> query_names(Subject subject);

struct Query {
  Subject subject = Subject::gpus;
  std::vector<const Field*> columns{};
  bool with_units = true;

  /// What must be read to answer it.
  [[nodiscard]] FieldSet fields() const;
  [[nodiscard]] std::string header() const;
  [[nodiscard]] std::vector<std::string> rows(const Snapshot& snapshot) const;
};

FieldSet list_fields();
/// The lines of `-L`.
std::vector<std::string> list_gpus(const Snapshot& snapshot);

}  // namespace gpufacts::smi
