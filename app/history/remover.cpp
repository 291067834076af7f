#include "history/remover.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "history/dropped.hpp"
#include "history/series.hpp"

namespace gpufacts::history {
namespace {

constexpr std::string_view in_the_period = "time >= ?1 AND time < ?2";

}  // namespace

// Even if each is on a page of its own, they take two steps' room in the log.
std::int64_t Remover::rows_at_a_time() const { return 2 * steps_.pages(); }

std::int64_t Remover::remove_some(const Rows& rows, const Cells& values) {
  steps_.end_step_if_due();
  database_.run(formatted("DELETE FROM {0} WHERE ({1}) IN (SELECT {1} FROM {2} WHERE {3} LIMIT {4})", rows.table,
                          rows.key, rows.source, rows.condition, rows_at_a_time()),
                values);
  return database_.integer("SELECT changes()").value_or(0);
}

std::int64_t Remover::remove_all(const Rows& rows, const Cells& values) {
  for (std::int64_t total = 0;;) {
    const std::int64_t count = remove_some(rows, values);
    total += count;
    if (count < rows_at_a_time()) return total;
  }
}

Second Remover::remove_usage_seconds(Period period) {
  const Cells ends{period.start, period.end};
  const std::string condition = formatted("span = 1 AND {}", in_the_period);
  const auto seconds = database_.integer("SELECT count(DISTINCT time) FROM usage WHERE " + condition, ends);
  remove_all({"usage", "span, time, holder", condition}, ends);
  return seconds.value_or(0);
}

Second Remover::remove_seconds(Period period) {
  Second seconds = 0;
  // The host comes first, and has one row for each second.
  for (const Series& series : all_series()) {
    const std::int64_t count =
        remove_all({series.seconds_table(), formatted("time{}", series.keys), std::string(in_the_period)},
                   {period.start, period.end});
    if (series.name == host_series().name) seconds = count;
  }
  remove_usage_seconds(period);
  return seconds;
}

void Remover::cut_recordings(Period period) {
  const Cells ends{period.start, period.end};
  database_.run("DELETE FROM recordings WHERE start >= ?1 AND stop <= ?2", ends);
  database_.run("UPDATE recordings SET start = ?2 WHERE start >= ?1 AND start < ?2", ends);
  database_.run("UPDATE recordings SET stop = ?1 WHERE start < ?1 AND stop > ?1 AND stop <= ?2", ends);
}

// For a minute or an hour that the period takes only a part of.
void Remover::sum_usage_anew_without(Period period) {
  for (const auto& [span, finer] : {std::pair(minute, Second{1}), {hour, minute}}) {
    for (const Second end : {period.start, period.end}) {
      if (end % span == 0) continue;
      database_.run("DELETE FROM usage WHERE span = ? AND time = ?", {span, round_down(end, span)});
      database_.run(
          "INSERT INTO usage SELECT ?1, ?2, holder, total(gpu_seconds), total(idle_seconds), total(judged_seconds), "
          "total(energy), total(energy_seconds), max(peak_of_user), max(peak_of_job), max(peak_of_pod), "
          "max(peak_of_gpu), sum(utilization), sum(utilization_seconds), sum(activity), sum(activity_seconds), "
          "min(time + first_second) - ?2, max(time + last_second) - ?2 "
          "FROM usage WHERE span = ?3 AND time >= ?2 AND time < ?2 + ?1 "
          "AND (time < ?4 OR time + ?3 > ?5) GROUP BY holder",
          {span, round_down(end, span), finer, period.start, period.end});
    }
  }
}

Second Remover::remove_samples(Period period) {
  const Cells ends{period.start, period.end};
  const auto seconds = database_.integer(
      "SELECT sum(min(stop, ?2) - max(start, ?1)) FROM recordings WHERE start < ?2 AND stop > ?1", ends);
  cut_recordings(period);
  sum_usage_anew_without(period);
  remove_seconds(period);
  for (const Second span : {minute, hour}) {
    remove_all({"usage", "span, time, holder", formatted("span = ?3 AND {}", in_the_period)},
               {period.start, round_down(period.end, span), span});
  }
  const Second next_minute = round_down(period.end, minute);
  for (const Series& series : all_series()) {
    remove_all({series.minutes_table(), formatted("time{}", series.keys), std::string(in_the_period)},
               {period.start, next_minute});
  }
  if (next_minute != period.end) {
    remove_all(
        {process_series().minutes_table(), "time, process",
         "time = ?1 AND process NOT IN (SELECT process FROM packed_process_seconds WHERE time >= ?1 AND time < ?2)"},
        {next_minute, next_minute + minute});
  }
  remove_all(
      {"processes", "id",
       "last_seen >= ?1 AND last_seen < ?2 AND id NOT IN (SELECT process FROM packed_process_minutes WHERE time = ?3)"},
      {period.start, period.end, next_minute});
  remove_all({"holders", "id", "id NOT IN (SELECT holder FROM usage WHERE span = ?)"}, {hour});
  // What still held at the period's end stays.
  remove_all({.table = "fact_values",
              .key = "fact, time",
              .condition = "time >= ?1 AND time < (SELECT max(time) FROM fact_values WHERE fact = id AND time <= ?2)",
              .source = "fact_keys CROSS JOIN fact_values ON fact = id"},
             ends);
  return seconds.value_or(0);
}

std::int64_t Remover::remove_some_events(Severity severity, Second time) {
  return remove_some(
      {"events", "time, id, gpu, subject",
       "time < ?1 AND time + ifnull(seconds, 0) < ?1 AND severity = ?2 AND (id != ?3 OR subject IN (?4, ?5)) "
       "ORDER BY time"},
      {time, severity_name(severity), std::string(event_id::dropped), std::string(waiting_events),
       std::string(left_in_the_log)});
}

void Remover::remove_unused_reasons() {
  std::vector<std::string> uses{"SELECT reasons FROM processes"};
  for (const Series& series : all_series()) {
    for (const std::string& table : {series.seconds_table(), series.minutes_table()})
      uses.push_back("SELECT reasons FROM " + table);
  }
  remove_all({"reasons", "id", formatted("id NOT IN ({})", join(uses, " UNION "))}, {});
}

}  // namespace gpufacts::history
