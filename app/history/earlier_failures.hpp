#pragma once

#include "history/database.hpp"
#include "history/event.hpp"
#include "model/live_host.hpp"

// The failures that only a history remembers after `serve` has restarted.
namespace gpufacts::history {

/// Gives the events that tell of them the boot's id as their evidence, since a clock may step.
void mark_with_boot(std::vector<Event>& events);
/// Each GPU's Xids, and its loss if it did not come back, in this boot and from that time on. The oldest is first.
std::vector<EarlierFailure> failures_in_this_boot(Database& database, std::optional<WallTime> since);

}  // namespace gpufacts::history
