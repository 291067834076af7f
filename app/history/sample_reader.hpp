#pragma once

#include "history/database.hpp"
#include "history/moment.hpp"

namespace gpufacts::history {

/// Whether the file still has the single seconds of that time's minute.
bool has_seconds_at(Database& database, Second time);
/// Adds the columns and the processes to a snapshot of facts: those of that second, or else the means of its minute.
void add_samples(Database& database, Second time, Snapshot& snapshot);

/// The host or a whole GPU over an interval of time. It holds the fields that were asked for and measured.
struct Point {
  Period period;
  std::optional<std::int64_t> gpu;  ///< Nothing for the host.
  Record mean{};
  Record highest{};
};

/// In steps of this many seconds from the period's start, and in minutes where there are no seconds any more.
/// A step in which nothing was recorded has no point. The host's points come first, and the oldest of each kind.
std::vector<Point> timeline(Database& database, const FieldSet& fields, Period period, Second step);

}  // namespace gpufacts::history
