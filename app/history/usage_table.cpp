#include "history/usage_table.hpp"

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

// The scalar max of NULL and anything is NULL.
constexpr std::string_view add_to_sums = R"(
INSERT INTO usage VALUES (?, ?, ?, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12) ON CONFLICT (span, time, holder) DO UPDATE SET
  gpu_seconds = gpu_seconds + ?4, idle_seconds = idle_seconds + ?5, judged_seconds = judged_seconds + ?6,
  energy = energy + ?7, energy_seconds = energy_seconds + ?8,
  peak_of_user = coalesce(max(peak_of_user, ?9), peak_of_user, ?9),
  peak_of_job = coalesce(max(peak_of_job, ?10), peak_of_job, ?10),
  peak_of_pod = coalesce(max(peak_of_pod, ?11), peak_of_pod, ?11),
  peak_of_gpu = coalesce(max(peak_of_gpu, ?12), peak_of_gpu, ?12))";

constexpr std::string_view sums_by_holder = R"(
SELECT gpu, uuid, is_nobody, user, job, pod, namespace, container, total(gpu_seconds), total(idle_seconds),
  total(judged_seconds), total(energy), total(energy_seconds), max(peak_of_user), max(peak_of_job), max(peak_of_pod),
  max(peak_of_gpu)
FROM usage CROSS JOIN holders ON id = holder WHERE span = ? AND time >= ? AND time < ? GROUP BY holder)";

std::pair<Holder, Amounts> sums_in(const Row& row) {
  const auto text = [&](int column) { return row.text(column).value_or(""); };
  const auto number = [&](int column) { return row.number(column).value_or(0); };
  Holder holder{row.integer(0).value_or(0), text(1)};
  if (row.integer(2) == 0) holder.owner = {text(3), text(4), text(5), text(6), text(7)};
  return {holder,
          {.gpu_seconds = number(8),
           .idle = {number(9), number(10)},
           .energy = {number(11), number(12)},
           .peak_memory = {row.number(13), row.number(14), row.number(15), row.number(16)}}};
}

/// Takes the whole spans of this level from the middle of the period, and its two ends from the finer levels.
void add_sums(Database& database, Period period, std::size_t level, Usage& usage) {
  if (period.seconds() <= 0) return;
  const Second span = spans.at(level);
  const Period middle{round_up(period.start, span), round_down(period.end, span)};
  if (middle.seconds() <= 0) return add_sums(database, period, level - 1, usage);
  database.for_each_row(sums_by_holder, {span, middle.start, middle.end},
                        [&](const Row& row) { usage.push_back(sums_in(row)); });
  add_sums(database, {period.start, middle.start}, level - 1, usage);
  add_sums(database, {middle.end, period.end}, level - 1, usage);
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
    for (const Second span : spans) {
      cells[0] = span;
      cells[1] = round_down(moment.second(), span);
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

Usage usage_between(Database& database, Period period) {
  Usage usage;
  add_sums(database, period, spans.size() - 1, usage);
  return usage;
}

}  // namespace gpufacts::history
