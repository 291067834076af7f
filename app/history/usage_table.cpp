#include "history/usage_table.hpp"

#include "base/format.hpp"
#include "history/history_file.hpp"

namespace gpufacts::history {
namespace {

constexpr std::array spans{Second{1}, minute, hour};

std::int64_t id_of(Database& database, const Holder& holder) {
  const Owner owner = holder.owner.value_or(Owner());
  const Cells cells{holder.gpu,          holder.uuid,    std::int64_t{holder.owner ? 0 : 1},
                    owner.user,          owner.job,      owner.pod,
                    owner.pod_namespace, owner.container};
  const auto known = database.integer(
      "SELECT id FROM holders WHERE (gpu, uuid, is_nobody, user, job, pod, namespace, container) = "
      "(?, ?, ?, ?, ?, ?, ?, ?)",
      cells);
  if (known) return *known;
  database.run("INSERT INTO holders VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", cells);
  return database.integer("SELECT last_insert_rowid()").value_or(0);
}

// The scalar max of NULL and anything is NULL. A row that version 1 began keeps NULL in the columns that it lacked.
constexpr std::string_view add_to_sums = R"(
INSERT INTO usage VALUES (?, ?, ?, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?17)
ON CONFLICT (span, time, holder) DO UPDATE SET
  gpu_seconds = gpu_seconds + ?4, idle_seconds = idle_seconds + ?5, judged_seconds = judged_seconds + ?6,
  energy = energy + ?7, energy_seconds = energy_seconds + ?8,
  peak_of_user = coalesce(max(peak_of_user, ?9), peak_of_user, ?9),
  peak_of_job = coalesce(max(peak_of_job, ?10), peak_of_job, ?10),
  peak_of_pod = coalesce(max(peak_of_pod, ?11), peak_of_pod, ?11),
  peak_of_gpu = coalesce(max(peak_of_gpu, ?12), peak_of_gpu, ?12),
  utilization = utilization + ?13, utilization_seconds = utilization_seconds + ?14,
  activity = activity + ?15, activity_seconds = activity_seconds + ?16,
  first_second = min(first_second, ?17), last_second = max(last_second, ?17))";

/// With NULL in the columns that the file's version lacks.
std::string_view usage_rows(Database& database) {
  if (version_of(database) > 1) return "usage";
  return "(SELECT *, NULL AS utilization, NULL AS utilization_seconds, NULL AS activity, NULL AS activity_seconds, "
         "NULL AS first_second, NULL AS last_second FROM usage)";
}

constexpr std::string_view sums_by_holder = R"(
SELECT gpu, uuid, is_nobody, user, job, pod, namespace, container, total(gpu_seconds), total(idle_seconds),
  total(judged_seconds), total(energy), total(energy_seconds), max(peak_of_user), max(peak_of_job), max(peak_of_pod),
  max(peak_of_gpu), total(utilization), total(utilization_seconds), total(activity), total(activity_seconds),
  min(time + first_second), max(time + last_second), max(CASE WHEN first_second IS NULL THEN time END)
FROM {} CROSS JOIN holders ON id = holder WHERE span = ? AND time >= ? AND time < ? GROUP BY holder)";

// Version 1 has no load in its sums. A GPU's minute stands for a holder that had all of it.
constexpr std::string_view load_in_minutes = R"(
SELECT gpu, uuid, is_nobody, user, job, pod, namespace, container, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL,
  total(alone * percent), total(alone * (percent IS NOT NULL)), total(alone * sm), total(alone * (sm IS NOT NULL)),
  min(time), max(time) + ?1 - 1
FROM (SELECT holder, holders.*, usage.time, "utilization.gpu" AS percent, "activity.sm" AS sm,
    CASE WHEN gpu_seconds > min(seconds, ?1) - 0.01 THEN gpu_seconds ELSE 0 END AS alone
  FROM usage CROSS JOIN holders ON id = holder
  LEFT JOIN gpu_minutes ON (gpu_minutes.time, gpu_minutes.gpu, mig) = (usage.time - usage.time % 60, holders.gpu, -1)
  WHERE span = ?1 AND usage.time >= ?2 AND usage.time < ?3 AND job != '')
GROUP BY holder)";

std::pair<Holder, Amounts> sums_in(const Row& row) {
  const auto text = [&](int column) { return row.text(column).value_or(""); };
  const auto number = [&](int column) { return row.number(column).value_or(0); };
  Holder holder{row.integer(0).value_or(0), text(1)};
  if (row.integer(2) == 0) holder.owner = {text(3), text(4), text(5), text(6), text(7)};
  Amounts amounts{.gpu_seconds = number(8),
                  .idle = {number(9), number(10)},
                  .energy = {number(11), number(12)},
                  .utilization = {number(17), number(18)},
                  .activity = {number(19), number(20)},
                  .peak_memory = {row.number(13), row.number(14), row.number(15), row.number(16)}};
  if (row.integer(21) && row.integer(22))
    amounts.held = {*row.integer(21), std::clamp<Second>(*row.integer(22), 0, latest_second) + 1};
  return {holder, amounts};
}

/// Takes the whole spans of this level from the middle of the period, and its two ends from the finer levels.
void add_sums(Database& database, Period period, std::size_t level, UsageKey by, Usage& usage) {
  if (period.seconds() <= 0) return;
  const Second span = spans.at(level);
  const Period middle{round_up(period.start, span), round_down(period.end, span)};
  if (middle.seconds() <= 0) return add_sums(database, period, level - 1, by, usage);
  std::optional<Second> last_of_version_1;
  database.for_each_row(formatted(sums_by_holder, usage_rows(database)), {span, middle.start, middle.end},
                        [&](const Row& row) {
                          usage.push_back(sums_in(row));
                          last_of_version_1 = std::max(last_of_version_1, row.integer(23));
                        });
  if (last_of_version_1 && by == UsageKey::job) {
    database.for_each_row(load_in_minutes, {std::min(span, minute), middle.start, *last_of_version_1 + span},
                          [&](const Row& row) { usage.push_back(sums_in(row)); });
  }
  add_sums(database, {period.start, middle.start}, level - 1, by, usage);
  add_sums(database, {middle.end, period.end}, level - 1, by, usage);
}

}  // namespace

void add_usage(Database& database, const Moment& moment) {
  for (const auto& [holder, amounts] : usage_in(moment)) {
    Cells cells{{},
                {},
                id_of(database, holder),
                amounts.gpu_seconds,
                amounts.idle.value,
                amounts.idle.seconds,
                amounts.energy.value,
                amounts.energy.seconds};
    for (const std::optional<double>& peak : amounts.peak_memory) cells.push_back(cell_or_null(peak));
    cells.insert(cells.end(), {amounts.utilization.value, amounts.utilization.seconds, amounts.activity.value,
                               amounts.activity.seconds, Cell()});
    for (const Second span : spans) {
      cells[0] = span;
      cells[1] = round_down(moment.second(), span);
      cells.back() = moment.second() % span;
      database.run(add_to_sums, cells);
    }
  }
}

Second usage_boundary_at(Database& database, Second time) {
  const Second start = round_down(time, minute);
  const auto has_rows = [&](Second span) {
    return database
        .integer("SELECT 1 FROM usage WHERE span = ? AND time >= ? AND time < ? LIMIT 1", {span, start, start + minute})
        .has_value();
  };
  return has_rows(minute) && !has_rows(1) ? start : time;
}

Usage usage_between(Database& database, Period period, UsageKey by) {
  Usage usage;
  add_sums(database, period, spans.size() - 1, by, usage);
  return usage;
}

std::map<std::int64_t, std::vector<Period>> periods_held_by(Database& database, const Owner& owner) {
  std::map<std::int64_t, std::vector<Period>> by_gpu;
  const auto add = [&](const Row& row) {
    std::vector<Period>& periods = by_gpu[row.integer(0).value_or(0)];
    const Period held{row.integer(1).value_or(0), row.integer(2).value_or(0)};
    if (periods.empty() || held.start > periods.back().end) periods.push_back(held);
    periods.back() = periods.back().joined_with(held);
  };
  database.for_each_row(
      formatted("SELECT gpu, time + ifnull(first_second, 0), time + ifnull(last_second, 59) + 1 FROM {} "
                "CROSS JOIN holders ON id = holder "
                "WHERE span = 60 AND NOT is_nobody AND ?1 IN ('', user) AND ?2 IN ('', job) ORDER BY time",
                usage_rows(database)),
      {owner.user, owner.job}, add);
  return by_gpu;
}

}  // namespace gpufacts::history
