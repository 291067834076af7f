#include "views/ranks.hpp"

#include <cmath>
#include <set>

#include "analysis/findings/case.hpp"
#include "analysis/ranks.hpp"
#include "base/format.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

// Ranks are equal within these differences.
constexpr double most_difference_in_waiting = 0.1;
constexpr double most_difference_in_step = 0.05;

using Rows = std::vector<const RankRow*>;

bool are_equal(const RankRow& one, const RankRow& other) {
  const double step = one.step.value_or(0);
  return one.job == other.job && one.place.short_name() == other.place.short_name() &&
         std::abs(one.waiting.value_or(0) - other.waiting.value_or(0)) <= most_difference_in_waiting &&
         std::abs(step - other.step.value_or(0)) <= most_difference_in_step * step;
}

std::string median_cell(const Rows& rows, Reading<double> RankRow::*figure, std::string (*text_of)(double)) {
  std::vector<double> figures;
  for (const RankRow* row : rows) {
    if (row->*figure) figures.push_back(*(row->*figure));
  }
  return figures.empty() ? "n/a" : text_of(*median(figures));
}

std::vector<std::string> cells_of(const Rows& rows, bool has_steps) {
  std::vector<unsigned> ranks;
  std::set<std::string> hosts;
  for (const RankRow* row : rows) {
    if (row->rank) ranks.push_back(static_cast<unsigned>(*row->rank));
    hosts.insert(row->host);
  }
  const RankRow& first = *rows.front();
  std::vector<std::string> cells{ranks.empty() ? "none" : short_range_list(ranks),
                                 hosts.size() == 1 ? first.host : counted(hosts.size(), "host"),
                                 rows.size() == 1 ? std::to_string(first.pid) : formatted("{} of them", rows.size())};
  if (has_steps)
    cells.push_back(median_cell(rows, &RankRow::step, [](double step) { return display(step, Unit::seconds); }));
  cells.push_back(median_cell(rows, &RankRow::waiting, percent_text));
  cells.push_back(first.place.file.empty() ? "not known" : line_text(first.place));
  return cells;
}

}  // namespace

TextTable rank_table(const Run& run, std::size_t most_rows) {
  const std::vector<RankRow> rows = rank_rows(run);
  const bool has_steps = std::ranges::any_of(rows, [](const RankRow& row) { return row.step.has_value(); });
  TextTable table{.title = "Ranks", .alignments = has_steps ? "llrrrl" : "llrrl", .headings = {"Rank", "Host", "PID"}};
  if (has_steps) table.headings.emplace_back("Step");
  table.headings.insert(table.headings.end(), {"Waiting", "Line"});
  const bool is_a_job =
      rows.size() > 1 &&
      (rows.front().rank || std::ranges::any_of(rows, [](const RankRow& row) { return row.waiting.value_or(0) > 0; }));
  if (!is_a_job && !run.command.empty()) return table;
  std::vector<Rows> groups;
  for (const RankRow& row : rows) {
    const auto same = std::ranges::find_if(groups, [&](const Rows& group) { return are_equal(*group.front(), row); });
    (same != groups.end() ? *same : groups.emplace_back()).push_back(&row);
  }
  if (groups.size() > most_rows) {
    // The largest group shows what is usual, and those that wait least are the ones to look at.
    std::ranges::stable_sort(groups, {}, [](const Rows& group) { return group.front()->waiting.value_or(0); });
    std::iter_swap(groups.begin() + static_cast<std::ptrdiff_t>(most_rows) - 1,
                   std::ranges::max_element(groups.begin() + static_cast<std::ptrdiff_t>(most_rows) - 1, groups.end(),
                                            {}, &Rows::size));
    table.title += formatted(": {} of {} groups; --json has all", most_rows, groups.size());
    groups.resize(most_rows);
  }
  for (const Rows& group : groups) table.rows.push_back(cells_of(group, has_steps));
  return table;
}

}  // namespace gpufacts
