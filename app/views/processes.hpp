#pragma once

#include "views/parts.hpp"

namespace gpufacts {

struct ProcessRow {
  const Process* process;
  const Gpu* gpu;
  const Gpu* instance;  ///< Null outside MIG.
};

/// The GPU's own, then those of each instance.
void add_process_rows(std::vector<ProcessRow>& rows, const Gpu& gpu);
/// Headings, then one line for each row.
Page process_table(const std::vector<ProcessRow>& rows, int columns, Footnotes& notes);
/// The table, or why there is none; then how each busy GPU's memory adds up.
Page process_section(const Snapshot& snapshot, int columns, Footnotes& notes);
/// "518 MiB processes, 480 MiB driver, ..."; nothing where a part is unknown.
std::optional<std::string> memory_account(const Gpu& gpu);

}  // namespace gpufacts
