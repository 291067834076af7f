#pragma once

#include "history/database.hpp"
#include "history/moment.hpp"

// Every reading that has no column of its own. Those seldom change, so only their changes are stored.
namespace gpufacts::history {

/// Which record of a snapshot: a GPU by its index, and any other by its place in its list.
struct RecordKey {
  Scope scope;
  std::int64_t item;
  std::int64_t instance;
  auto operator<=>(const RecordKey&) const = default;
};

class FactWriter {
 public:
  /// Stores what differs from the time before.
  void add(Database& database, const Moment& moment);

 private:
  std::map<RecordKey, Record> known_;
  std::optional<Second> next_second_;
};

/// The machine without its processes and its columns.
Snapshot facts_at(Database& database, Second time);
std::optional<std::string> last_host_name(Database& database);
/// The index and the UUID of every GPU that the file has ever held.
std::vector<GpuId> every_gpu(Database& database);

}  // namespace gpufacts::history
