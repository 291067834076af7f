#pragma once

#include "history/database.hpp"
#include "history/usage.hpp"

// Usage is summed for each second, minute and hour, so that a long period takes few rows and a short one is exact.
namespace gpufacts::history {

void add_usage(Database& database, const Moment& moment);

/// The time itself where its minute still has the sums of single seconds, and otherwise that minute's start.
Second usage_boundary_at(Database& database, Second time);
/// Between two such boundaries. A holder may come more than once.
Usage usage_between(Database& database, Period period);

}  // namespace gpufacts::history
