#include "history/recordings.hpp"

#include "base/text.hpp"
#include "history/event_table.hpp"
#include "history/sample_reader.hpp"
#include "os/files.hpp"

namespace gpufacts::history {
namespace {

std::optional<Second> checked(Database& database, std::optional<Second> time) {
  if (time && (*time < 0 || *time >= latest_second)) database.refuse_as_damaged();
  return time;
}

// A minute that has lost its seconds cannot be summed anew.
bool is_taken(Database& database, Second time) {
  const bool has_minute =
      database.integer("SELECT 1 FROM packed_host_minutes WHERE time = ?", {round_down(time, minute)}).has_value();
  return recorded_up_to(database, time) == time || (has_minute && !has_seconds_at(database, time));
}

std::string why_serve_was_absent(Database& database, Period gap) {
  const bool was_stopped = database.integer("SELECT was_stopped FROM recordings WHERE stop = ?", {gap.start}) == 1;
  const bool has_restarted = seconds_since_boot().value_or(never) < static_cast<double>(gap.seconds());
  if (was_stopped) return has_restarted ? "serve was stopped, and the machine restarted" : "serve was stopped";
  return has_restarted ? "the machine went down without warning" : "serve ended without warning";
}

Event gap_event(Second start, std::string subject, std::string message) {
  return {.time = wall_time_at(start),
          .id = std::string(event_id::not_recorded),
          .subject = std::move(subject),
          .severity = Severity::warn,
          .message = std::move(message)};
}

void store_gap_before(Database& database, const Moment& moment) {
  const std::optional<Second> before = recorded_up_to(database, moment.second());
  const Period gap{before.value_or(moment.second()) + 1, moment.second()};
  if (gap.seconds() <= 0) return;
  std::vector<std::string> causes;
  if (moment.is_first || moment.gap_cause.empty()) causes.push_back(why_serve_was_absent(database, gap));
  if (!moment.gap_cause.empty()) causes.push_back(moment.gap_cause);
  Event event = gap_event(gap.start, "", "Nothing was recorded: " + join(causes, "; then "));
  event.seconds = static_cast<double>(gap.seconds());
  store(database, event);
}

// A clock that was ahead has left a gap, into which it now comes back.
void end_gap_at(Database& database, Second time) {
  database.run(
      "UPDATE events SET seconds = ?1 - time WHERE id = ?2 AND subject = '' AND time <= ?1 AND time + seconds > ?1",
      {time, std::string(event_id::not_recorded)});
}

}  // namespace

void RecordingWriter::skip(Database& database, Second time) {
  if (std::exchange(id_, {}) && !clock_event_) clock_event_ = gap_event(time, "clock", "The clock had been ahead");
  // Otherwise serve has restarted within a second.
  if (!clock_event_) return;
  if (!clock_event_->seconds) clock_event_->message += "; seconds that the file already has are not recorded again";
  clock_event_->seconds = clock_event_->seconds.value_or(0) + 1;
  store(database, *clock_event_);
}

bool RecordingWriter::add(Database& database, const Moment& moment) {
  const Second time = moment.second();
  const std::optional<Second> before = last_second_ ? last_second_ : last_recorded(database);
  last_second_ = time;
  const bool went_back = before > time;
  if (went_back) {
    clock_event_ =
        gap_event(time, "clock", "The clock went back by " + short_duration(static_cast<double>(*before + 1 - time)));
    store(database, *clock_event_);
  }
  if (is_taken(database, time)) {
    skip(database, time);
    return false;
  }
  clock_event_.reset();
  if (id_ && before == time - 1) {
    database.run("UPDATE recordings SET stop = ? WHERE id = ?", {time + 1, *id_});
    return true;
  }
  went_back ? end_gap_at(database, time) : store_gap_before(database, moment);
  database.run("INSERT INTO recordings (start, stop) VALUES (?, ?)", {time, time + 1});
  id_ = database.integer("SELECT last_insert_rowid()");
  return true;
}

void RecordingWriter::stop(Database& database) const {
  database.run("UPDATE recordings SET was_stopped = 1 WHERE id = ?", {cell_or_null(id_)});
}

std::optional<Period> recorded_extent(Database& database, Second now) {
  const std::optional<Second> first = recorded_from(database, 0);
  const std::optional<Second> last = std::max(last_recorded(database), recorded_up_to(database, now));
  return first && last ? std::optional(Period{*first, std::max(*first, *last) + 1}) : std::nullopt;
}

std::optional<Second> last_recorded(Database& database) {
  return checked(database, database.integer("SELECT stop - 1 FROM recordings ORDER BY id DESC LIMIT 1"));
}

std::optional<Second> recorded_up_to(Database& database, Second time) {
  return checked(database,
                 database.integer(
                     "SELECT min(stop - 1, ?1) FROM recordings WHERE start <= ?1 ORDER BY start DESC LIMIT 1", {time}));
}

std::optional<Second> recorded_from(Database& database, Second time) {
  if (recorded_up_to(database, time) == time) return time;
  return checked(database, database.integer("SELECT min(start) FROM recordings WHERE start > ?", {time}));
}

}  // namespace gpufacts::history
