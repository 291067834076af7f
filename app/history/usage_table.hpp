#pragma once

#include "history/database.hpp"
#include "history/usage.hpp"

// Usage is summed for each second, minute and hour, so that a long period takes few rows and a short one is exact.
namespace gpufacts::history {

void add_usage(Database& database, const Moment& moment);

/// The time itself where its minute still has the sums of single seconds, and otherwise that minute's start.
Second usage_boundary_at(Database& database, Second time);
/// Between two such boundaries. A holder may come more than once.
Usage usage_between(Database& database, Period period, UsageKey by);
/// For each GPU's index: when that user or job had it. An empty name stands for any.
std::map<std::int64_t, std::vector<Period>> periods_held_by(Database& database, const Owner& owner);

}  // namespace gpufacts::history
