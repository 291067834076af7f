#include "history/recordings.hpp"

#include <numeric>

#include "base/format.hpp"
#include "base/text.hpp"
#include "history/event_table.hpp"
#include "history/history_file.hpp"
#include "history/sample_reader.hpp"
#include "os/files.hpp"

namespace gpufacts::history {
namespace {

/// While serve is not running, nothing measures a step of the clock. A longer gap is taken for one.
constexpr Second longest_real_gap = 365 * day;
/// A clock that was behind when serve started is corrected within this time, if ever.
constexpr double longest_wait_for_a_correction = day;
/// Steps are measured in whole seconds.
constexpr Second rounding_of_steps = 2;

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

Event gap_event(Second start, std::string subject, const std::string& message) {
  Event event{.time = wall_time_at(start),
              .id = std::string(event_id::not_recorded),
              .subject = std::move(subject),
              .severity = Severity::warn};
  event.set_message(message);
  return event;
}

/// The time that really passed between one recording and the one that was written next.
Second real_length(Period gap, Second clock_step) {
  const Second length = gap.seconds() - clock_step;
  return length > 0 && length <= longest_real_gap ? length : 0;
}

void store_gap(Database& database, Period gap, const std::string& cause) {
  Event event = gap_event(gap.start, "", "Nothing was recorded: " + cause);
  event.seconds = static_cast<double>(gap.seconds());
  store(database, event);
}

void store_gap_before(Database& database, const Moment& moment, Second second_before) {
  // After a run with its clock behind, the gap begins with the later seconds that the file has.
  if (moment.clock_step == 0)
    second_before = std::max(second_before, recorded_up_to(database, moment.second()).value_or(0));
  const Period gap{second_before + 1, moment.second()};
  const Second real = real_length(gap, moment.clock_step);
  if (const Second skipped = gap.seconds() - real; skipped > 0) {
    const char* doubt = moment.clock_step > 0 ? "" : ", unless serve did not run for that long";
    store(database, gap_event(gap.end, "clock",
                              formatted("The clock stepped forward by {}{}",
                                        short_duration(static_cast<double>(skipped)), doubt)));
  }
  if (real == 0) return;
  std::vector<std::string> causes;
  if (moment.is_first || moment.gap_cause.empty()) causes.push_back(why_serve_was_absent(database, gap));
  if (!moment.gap_cause.empty()) causes.push_back(moment.gap_cause);
  store_gap(database, {gap.end - real, gap.end}, join(causes, "; then "));
}

struct Recording {
  Period period;
  Second real_gap_before;
  /// The clock jumped before it, by an amount that nobody measured.
  bool follows_an_unseen_step;
};

std::vector<Recording> recordings_as_written(Database& database) {
  std::vector<Recording> all;
  const char* clock_step = version_of(database) > 1 ? "clock_step" : "0";
  database.for_each_row(
      formatted("SELECT start, stop, {} FROM recordings ORDER BY id", clock_step), {}, [&](const Row& row) {
        const Period period{checked(database, row.integer(0)).value_or(0),
                            checked(database, row.integer(1)).value_or(0)};
        const Second step = std::clamp(row.integer(2).value_or(0), -latest_second, latest_second);
        const Period gap{all.empty() ? period.start - step : all.back().period.end, period.start};
        const Second length = gap.seconds() - step;
        all.push_back({period, real_length(gap, step), length < -rounding_of_steps || length > longest_real_gap});
      });
  return all;
}

Second overlap(Period one, Period other) {
  return std::max<Second>(std::min(one.end, other.end) - std::max(one.start, other.start), 0);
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
  if (!clock_event_->seconds)
    clock_event_->set_message(clock_event_->message + "; seconds that the file already has are not recorded again");
  clock_event_->seconds = clock_event_->seconds.value_or(0) + 1;
  store(database, *clock_event_);
}

// The step only undoes one that came while serve was not running, so it takes nothing from the time that passed.
void RecordingWriter::follow_early_start(Database& database, const Moment& moment) {
  if (early_start_ && moment.clock - early_start_->clock > longest_wait_for_a_correction) early_start_.reset();
  if (!early_start_) return;
  early_start_->steps += moment.clock_step;
  early_start_->outage.end += moment.clock_step;
  const Period outage = early_start_->outage;
  if (outage.seconds() < 0) return;
  if (outage.seconds() <= longest_real_gap) clock_step_ -= early_start_->steps;
  if (real_length(outage, 0) > 0) store_gap(database, outage, why_serve_was_absent(database, outage));
  early_start_.reset();
}

bool RecordingWriter::add(Database& database, const Moment& moment) {
  const Second time = moment.second();
  const std::optional<Second> before = last_second_ ? last_second_ : last_recorded(database);
  const bool went_back = before > time;
  clock_step_ += moment.clock_step;
  follow_early_start(database, moment);
  if (went_back && !last_second_ && moment.clock_step == 0) early_start_ = {{*before + 1, time}, moment.clock};
  last_second_ = time;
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
  const Second clock_step = std::exchange(clock_step_, 0);
  if (id_ && before == time - 1) {
    database.run("UPDATE recordings SET stop = ? WHERE id = ?", {time + 1, *id_});
    return true;
  }
  if (went_back) {
    end_gap_at(database, time);
  } else if (before) {
    store_gap_before(database, moment, *before);
  }
  database.run("INSERT INTO recordings (start, stop, clock_step) VALUES (?, ?, ?)", {time, time + 1, clock_step});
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

std::vector<Period> recorded_periods(Database& database) {
  std::vector<Period> periods;
  database.for_each_row("SELECT start, stop FROM recordings ORDER BY start", {}, [&](const Row& row) {
    periods.push_back({row.integer(0).value_or(0), row.integer(1).value_or(0)});
  });
  return periods;
}

Period whole_extent(Database& database) {
  const Second start = recorded_from(database, 0).value_or(0);
  return {start, std::max(start, recorded_up_to(database, latest_second).value_or(0)) + 1};
}

// Between two recordings that are neighbours by the clock, the time that really passed is that of the gaps and the
// recordings that were written from the one to the other. It is none if the later one was written first.
// Where the clock left them and came back unseen, only their own times tell.
Second seconds_skipped_in(Database& database, Period period) {
  const std::vector<Recording> all = recordings_as_written(database);
  std::vector<std::size_t> by_clock(all.size());
  std::iota(by_clock.begin(), by_clock.end(), 0);
  std::ranges::sort(by_clock, {}, [&](std::size_t place) { return all[place].period.start; });
  Second skipped = 0;
  for (std::size_t next = 1; next < by_clock.size(); ++next) {
    const std::size_t earlier = by_clock[next - 1];
    const std::size_t later = by_clock[next];
    const Period gap{all[earlier].period.end, all[later].period.start};
    Second passed = 0;
    Second counted_elsewhere = 0;
    bool is_measured = true;
    for (std::size_t place = earlier + 1; place <= later; ++place) {
      const Recording& one = all[place];
      passed += one.real_gap_before + (place != later ? one.period.seconds() : 0);
      if (place != later) counted_elsewhere += overlap(one.period, period);
      is_measured &= !one.follows_an_unseen_step;
    }
    if (!is_measured) passed = real_length(gap, 0);
    skipped += overlap({gap.start, gap.end - std::max<Second>(passed - counted_elsewhere, 0)}, period);
  }
  return skipped;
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
