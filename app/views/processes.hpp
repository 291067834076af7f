#pragma once

#include "views/parts.hpp"

namespace gpufacts {

struct ProcessRow {
  const Process* process;
  const Gpu* gpu;
  const Gpu* instance;    ///< Null outside MIG.
  std::string_view host;  ///< Empty for this machine.
};

/// A still view has a process's mean CPU share since it started; a live one the newest share, and the idle time.
enum class ProcessView { still, live };

/// The GPU's own, then those of each instance.
void add_process_rows(std::vector<ProcessRow>& rows, const Gpu& gpu, std::string_view host = {});
/// Headings, then one line for each row. A column that no row has a value for is left out.
Page process_table(const std::vector<ProcessRow>& rows, int columns, ProcessView view, Footnotes& notes);
/// The table, or why there is none.
Page process_section(const Snapshot& snapshot, int columns, Footnotes& notes);
/// "518 MiB processes, 480 MiB driver, ..."; nothing where a part is unknown.
std::optional<std::string> memory_account(const Gpu& gpu);

}  // namespace gpufacts
