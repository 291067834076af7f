#include "history/event_table.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "history/history_file.hpp"
#include "history/version_1_events.hpp"
#include "os/huge_pages.hpp"

namespace gpufacts::history {
namespace {

/// A key's column cannot be NULL.
constexpr std::int64_t no_gpu = -1;

Cell text_or_null(const std::string& text) { return text.empty() ? Cell() : Cell(text); }

Event event_in(const Row& row) {
  const auto text = [&](int column) { return row.text_or_empty(column); };
  return {.time = wall_time_at(row.number(0).value_or(0)),
          .id = text(1),
          .subject = text(3),
          .gpu = row.integer(2) == no_gpu ? std::nullopt : row.integer(2),
          .uuid = text(4),
          .severity = severity_named(text(5)),
          .message = text(6),
          .advice = text(7),
          .seconds = row.number(8),
          .pid = row.integer(9),
          .user = text(10),
          .command = text(11),
          .summary = text(12),
          .evidence = text(13),
          .count = row.integer(14),
          .job = text(15)};
}

std::vector<Event> events_where(Database& database, std::string_view condition, const Cells& values,
                                std::size_t expected = 0) {
  std::vector<Event> events;
  events.reserve(expected);
  prefer_huge_pages(events.data(), expected * sizeof(Event));
  const char* newer_columns = version_of(database) > 1 ? "summary, evidence, count, job" : "NULL, NULL, NULL, NULL";
  database.for_each_row(formatted("SELECT time, id, gpu, subject, uuid, severity, message, advice, seconds, pid, user, "
                                  "command, {} FROM events WHERE {}",
                                  newer_columns, condition),
                        values, [&](const Row& row) { events.push_back(event_in(row)); });
  complete_version_1_events(events);
  return events;
}

}  // namespace

void store(Database& database, const Event& event) {
  database.run(
      "INSERT OR REPLACE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {epoch_seconds(event.time), event.id, event.gpu.value_or(no_gpu), event.subject, text_or_null(event.uuid),
       severity_name(event.severity), event.message, text_or_null(event.advice), cell_or_null(event.seconds),
       cell_or_null(event.pid), text_or_null(event.user), text_or_null(event.command), text_or_null(event.summary),
       text_or_null(event.evidence), cell_or_null(event.count), text_or_null(event.job)});
}

std::vector<Event> events_in(Database& database, Period period) {
  // An event is large, and moving them all as the list grows takes longer than counting them.
  const auto count =
      database.integer("SELECT count(*) FROM events WHERE time >= ? AND time < ?", {period.start, period.end});
  // This is the table's own order, and any other would make SQLite copy each row.
  std::vector<Event> events =
      events_where(database, "time < ?2 AND (time >= ?1 OR time + seconds > ?1) ORDER BY time, id, gpu",
                   {period.start, period.end}, static_cast<std::size_t>(count.value_or(0)));
  // In one moment, a process starts before it does anything.
  const auto is_of_a_process = [](const Event& event) { return event.id.starts_with("process"); };
  for (auto first = events.begin(); first != events.end();) {
    const auto end = std::find_if(first, events.end(), [&](const Event& event) { return event.time != first->time; });
    if (!std::is_partitioned(first, end, is_of_a_process)) std::stable_partition(first, end, is_of_a_process);
    first = end;
  }
  return events;
}

bool has_unread_allocations(Database& database, Period period) {
  return database
      .integer("SELECT 1 FROM events WHERE time < ? AND time + seconds + 60 > ? AND id = ? AND subject = ? LIMIT 1",
               {period.end, period.start, std::string(event_id::not_recorded), std::string(unread_allocations)})
      .has_value();
}

std::vector<Event> last_events_before(Database& database, Second time, std::int64_t count) {
  const std::optional<Second> first_second = database.integer(
      "SELECT CAST(min(time) AS INTEGER) FROM (SELECT time FROM events WHERE time < ? ORDER BY time DESC LIMIT ?)",
      {time, count});
  std::vector<Event> events =
      events_where(database,
                   "time >= ? AND time < ? ORDER BY CAST(time AS INTEGER) DESC, severity = 'fail' DESC, "
                   "severity = 'warn' DESC, time DESC, id DESC, gpu DESC LIMIT ?",
                   {first_second.value_or(time), time, count});
  std::ranges::reverse(events);
  return events;
}

std::optional<Event> nearest_event(Database& database, Second time, bool is_later,
                                   const std::function<bool(const Event&)>& is_wanted) {
  const std::string_view condition =
      is_later ? "time >= ? ORDER BY time LIMIT ?" : "time < ? ORDER BY time DESC LIMIT ?";
  // As a rule it is among the first few, so the search widens only as far as it must.
  constexpr std::int64_t widening = 16;
  for (std::int64_t count = widening;; count *= widening) {
    const std::vector<Event> events = events_where(database, condition, {time, count});
    if (const auto found = std::ranges::find_if(events, is_wanted); found != events.end()) return *found;
    if (std::ssize(events) < count) return std::nullopt;
  }
}

std::vector<Event> alarms_at(Database& database, Second time) {
  std::map<std::pair<std::optional<std::int64_t>, std::string>, Event> newest;
  for (const Event& event :
       events_where(database, "id = 'check' AND time < ? AND time + ifnull(seconds, 0) >= ? ORDER BY time",
                    {time + 1, time - seconds_between_checks - 1}))
    newest[{event.gpu, event.subject}] = event;
  std::vector<Event> alarms;
  for (const auto& [check, event] : newest) {
    if (event.severity != Severity::info) alarms.push_back(event);
  }
  return alarms;
}

}  // namespace gpufacts::history
