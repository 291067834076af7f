#pragma once

#include "history/database.hpp"
#include "history/event.hpp"

namespace gpufacts::history {

/// Replaces an earlier version of it.
void store(Database& database, const Event& event);

// Lists have the oldest first.
/// Those that began in the period, or lasted into it.
std::vector<Event> events_in(Database& database, Period period);
/// Of one second, the gravest count as the last.
std::vector<Event> last_events_before(Database& database, Second time, std::int64_t count);
/// The first one from that time on, or else the last one before it, that passes the test.
std::optional<Event> nearest_event(Database& database, Second time, bool is_later,
                                   const std::function<bool(const Event&)>& is_wanted);
/// The `check` events whose warning or failure held at that time.
std::vector<Event> alarms_at(Database& database, Second time);
bool has_unread_allocations(Database& database, Period period);

/// How often a recorder judges the machine, and so how late an alarm's length may be.
inline constexpr Second seconds_between_checks = 5;

}  // namespace gpufacts::history
