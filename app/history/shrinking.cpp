#include "history/shrinking.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "history/history_file.hpp"
#include "history/sqlite_header.hpp"
#include "os/file_system.hpp"

namespace gpufacts::history {
namespace {

/// Moving a page changes about so many.
constexpr std::int64_t pages_changed_by_a_move = 4;
constexpr std::int64_t incremental_mode = 2;
/// A rewrite makes one copy in the log, and one more in a temporary file unless it is as small as this.
constexpr std::int64_t largest_copy_in_memory = 64 << 20;
/// The log has a header for each page, and a rewrite should not take the disk's last byte.
constexpr double room_for_each_copied_byte = 1.05;

/// Follows the free list of sqlite.org/fileformat.html: a chain of trunk pages, each of which holds the next one's
/// number, a count, and so many numbers of leaves. Only the leaves are never read. Pages count from 1.
std::vector<std::int64_t> free_leaves(Database& database, const FileHandle& file, std::int64_t page_size) {
  constexpr std::size_t number_size = 4;
  const auto page = [&](std::int64_t number) {
    std::string bytes = read_at(file, (number - 1) * page_size, static_cast<std::size_t>(page_size));
    if (std::ssize(bytes) != page_size) database.refuse_as_damaged();
    return bytes;
  };
  std::int64_t unseen = database.integer("PRAGMA freelist_count").value_or(0);
  std::vector<std::int64_t> leaves;
  for (std::int64_t next = number_in(page(1), sqlite_header::first_trunk_at); next != 0;) {
    const std::string trunk = page(next);
    const std::int64_t count = number_in(trunk, number_size);
    unseen -= 1 + count;
    if (unseen < 0 || static_cast<std::size_t>(2 + count) * number_size > trunk.size()) database.refuse_as_damaged();
    for (std::int64_t leaf = 0; leaf < count; ++leaf)
      leaves.push_back(number_in(trunk, static_cast<std::size_t>(2 + leaf) * number_size));
    next = number_in(trunk, 0);
  }
  if (unseen != 0) database.refuse_as_damaged();
  std::ranges::sort(leaves);
  return leaves;
}

// The log must be empty: the file is then up to date, and no reader still uses a page that has become free.
void punch_out_free_pages(Database& database, const FileHandle& file) {
  const std::int64_t page_size = database.integer("PRAGMA page_size").value_or(0);
  const std::vector<std::int64_t> leaves = free_leaves(database, file, page_size);
  for (auto first = leaves.begin(); first != leaves.end();) {
    auto end = first + 1;
    while (end != leaves.end() && *end == *(end - 1) + 1) ++end;
    if (!punch_hole(file, (*first - 1) * page_size, (end - first) * page_size)) return;
    first = end;
  }
}

}  // namespace

bool can_shrink_in_steps(Database& database) { return database.integer("PRAGMA auto_vacuum") == incremental_mode; }

bool return_free_pages(LiveFile& file, std::int64_t step_bytes, std::int64_t wanted_bytes) {
  Database& database = file.database();
  if (!can_shrink_in_steps(database)) {
    if (file.empty_log()) punch_out_free_pages(database, file.handle());
    return true;
  }
  if (!file.empty_log()) return false;
  SmallSteps steps(file, step_bytes);
  const std::int64_t pages_at_a_time = std::max<std::int64_t>(steps.pages() / pages_changed_by_a_move, 1);
  while (steps.may_go_on() && bytes_in_file(database) > std::max(wanted_bytes, bytes_in_use(database))) {
    database.run(formatted("PRAGMA incremental_vacuum({})", pages_at_a_time));
    steps.end_step_if_due();
  }
  steps.finish();
  return steps.may_go_on() && file.empty_log();
}

bool shrink_by_rewriting(LiveFile& file) {
  Database& database = file.database();
  if (!file.empty_log()) return false;
  const std::int64_t bytes = bytes_in_use(database);
  const bool is_in_memory = bytes <= largest_copy_in_memory;
  const std::int64_t needed =
      std::llround(room_for_each_copied_byte * static_cast<double>(is_in_memory ? bytes : 2 * bytes));
  if (free_bytes_beside(file.handle()).value_or(needed) < needed) return false;
  try {
    database.run_script(formatted("PRAGMA temp_store = {}; PRAGMA auto_vacuum = INCREMENTAL; VACUUM",
                                  is_in_memory ? "MEMORY" : "FILE"));
  } catch (const Damaged&) {
    throw;
  } catch (const Error&) {
    // A quota, or the temporary folder, had less room. The file is as it was.
  }
  file.empty_log();
  return can_shrink_in_steps(database);
}

}  // namespace gpufacts::history
