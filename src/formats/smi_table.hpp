#pragma once

#include <set>

#include "formats/saved_document.hpp"
#include "model/snapshot.hpp"

// The boxed table that plain `nvidia-smi` prints.
namespace gpufacts::smi {

/// Whether the text has a GPU's row.
bool has_a_table(std::string_view text);
/// Throws a bad_input Error if their lines' prefixes name different sources.
std::vector<SavedDocument> tables_in(std::string_view text);
/// From its time on; empty if it has none.
std::string_view time_of_table(std::string_view table);

struct TableOutline {
  std::set<std::int64_t> indices;
  std::set<std::string_view> names;
  std::set<std::string_view> buses;
  std::size_t error_cells = 0;
  bool counts_ecc_errors = false;
};
TableOutline outline_of_table(std::string_view table);
/// Holds just what one table says. Throws a bad_input Error that names the cause.
Snapshot snapshot_from_table(std::string_view table);

}  // namespace gpufacts::smi
