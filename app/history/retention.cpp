#include "history/retention.hpp"

#include "history/facts.hpp"
#include "history/series.hpp"

namespace gpufacts::history {
namespace {

/// The file's upper limit keeps this share of the cap free, and at least this many bytes.
constexpr std::int64_t parts_of_the_cap = 8;
constexpr std::int64_t least_spare_bytes = std::int64_t{3} << 19;
/// Each step of making room takes one of this many parts of what may go.
constexpr Second steps_to_empty = 32;

/// The time from which on so many seconds were recorded, up to now. Nothing if there are fewer.
std::optional<Second> start_of_the_last(Database& database, Second seconds, Second now) {
  return database.integer(
      "SELECT start + total - ?1 FROM (SELECT start, sum(stop - start) OVER (ORDER BY start DESC) AS total "
      "FROM recordings WHERE start <= ?2) WHERE total >= ?1 LIMIT 1",
      {seconds, now});
}

void remove_usage_seconds_before(Database& database, Second time) {
  database.run("DELETE FROM usage WHERE span = 1 AND time < ?", {time});
}

void remove_seconds_before(Database& database, Second time) {
  for (const Series& series : all_series())
    database.run("DELETE FROM " + series.seconds_table() + " WHERE time < ?", {time});
  remove_usage_seconds_before(database, time);
}

void remove_minutes_before(Database& database, Second time) {
  remove_seconds_before(database, time);
  for (const Series& series : all_series())
    database.run("DELETE FROM " + series.minutes_table() + " WHERE time < ?", {time});
  database.run("DELETE FROM usage WHERE span IN (?, ?) AND time < ?", {minute, hour, time});
  database.run("DELETE FROM holders WHERE id NOT IN (SELECT holder FROM usage WHERE span = ?)", {hour});
  database.run("DELETE FROM processes WHERE last_seen < ?", {time});
  database.run("DELETE FROM recordings WHERE stop <= ?", {time});
  database.run("UPDATE recordings SET start = ?1 WHERE start < ?1", {time});
  remove_facts_before(database, time);
}

void remove_events_before(Database& database, Second time) {
  database.run("DELETE FROM events WHERE time < ?1 AND time + ifnull(seconds, 0) < ?1", {time});
}

/// Rows that go together. They go in whole units, so that a minute has all its seconds or none.
struct Tier {
  std::string_view oldest_sql;
  void (*remove_before)(Database&, Second);
  Second unit;
};

constexpr Tier usage_seconds{"SELECT min(time) FROM usage WHERE span = 1", remove_usage_seconds_before, minute};
constexpr Tier sample_seconds{"SELECT min(time) FROM packed_host_seconds", remove_seconds_before, minute};
constexpr Tier sample_minutes{"SELECT min(time) FROM packed_host_minutes", remove_minutes_before, hour};
constexpr Tier past_events{"SELECT min(time) FROM events", remove_events_before, 1};

/// What has more than so many recorded seconds after it.
Period older_than(Database& database, const Tier& tier, Second kept, Second now) {
  const Second end = round_down(start_of_the_last(database, kept, now).value_or(0), tier.unit);
  return {database.integer(tier.oldest_sql).value_or(end), end};
}

std::int64_t bytes_of(Database& database, std::string_view pages_sql) {
  return database.integer(pages_sql).value_or(0) * database.integer("PRAGMA page_size").value_or(0);
}

bool make_room(Database& database, const Retention& retention, Second now) {
  const auto fits = [&] {
    return bytes_in_file(database) - bytes_of(database, "PRAGMA freelist_count") <= room_for_data(retention);
  };
  // What is missed least goes first, each down to what is kept of it.
  const auto order = std::to_array<std::pair<Tier, Second>>({{past_events, retention.of_minutes},
                                                             {sample_seconds, hour},
                                                             {sample_minutes, day},
                                                             {past_events, day},
                                                             {sample_seconds, minute},
                                                             {sample_minutes, minute},
                                                             {past_events, minute}});
  if (fits()) return false;
  for (const auto& [tier, kept] : order) {
    const Period old = older_than(database, tier, kept, now);
    const Second step = old.seconds() / steps_to_empty + 1;
    for (Second time = old.start; time < old.end;) {
      time = std::min(round_up(time + step, tier.unit), old.end);
      tier.remove_before(database, time);
      if (fits()) return true;
    }
  }
  return true;
}

}  // namespace

std::int64_t bytes_in_file(Database& database) { return bytes_of(database, "PRAGMA page_count"); }

std::int64_t room_for_data(const Retention& retention) {
  return retention.most_bytes - std::max(retention.most_bytes / parts_of_the_cap, least_spare_bytes);
}

bool prune(Database& database, const Retention& retention, Second now) {
  for (const auto& [tier, kept] : {std::pair{usage_seconds, retention.of_usage_by_the_second},
                                   {sample_seconds, retention.of_seconds},
                                   {sample_minutes, retention.of_minutes}}) {
    if (const Period old = older_than(database, tier, kept, now); old.seconds() > 0)
      tier.remove_before(database, old.end);
  }
  return make_room(database, retention, now);
}

}  // namespace gpufacts::history
