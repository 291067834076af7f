#include "views/usage.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "formats/csv.hpp"
#include "terminal/table.hpp"

namespace gpufacts {
namespace {

using history::UsageKey;
using history::UsageReport;
using history::UsageRow;

constexpr double seconds_in_an_hour = 3600;
constexpr double joules_in_a_kilowatt_hour = 3.6e6;
constexpr std::string_view nobody = "(nobody)";
constexpr std::string_view not_recorded = "(not recorded)";
/// In percent. Less than this is worth a look.
constexpr double low_load = 25;

std::string key_text(const UsageRow& row) {
  if (!row.key) return std::string(nobody);
  const auto* text = std::get_if<std::string>(&*row.key);
  return text != nullptr ? *text : std::to_string(std::get<std::int64_t>(*row.key));
}

bool has_gpus_of_several_hosts(const UsageReport& report) {
  return report.by == UsageKey::gpu && report.hosts.size() > 1;
}

std::string users_text(const UsageRow& row) {
  return row.is_named() ? join({row.users.begin(), row.users.end()}, ", ") : "";
}

std::string csv_text(std::string_view outside) { return csv_cell(printable(outside), CsvDialect::standard); }

// Little use needs more decimals, or it would show as zeros.
int decimals_for(const UsageReport& report) {
  double most_hours = 0;
  for (const UsageRow& row : report.rows) {
    if (report.by != UsageKey::job || row.is_named() || most_hours == 0)
      most_hours = std::max(most_hours, row.amounts.gpu_seconds / seconds_in_an_hour);
  }
  return most_hours >= 100 ? 1 : most_hours >= 1 ? 2 : 4;
}

/// "03-04 18:00", and "21:30" or for an end two days later "09:15+2".
std::pair<std::string, std::string> start_and_end_of(history::Period held) {
  const auto without_year_and_second = [](history::Second time) { return history::local_text(time).substr(5, 11); };
  const auto date_of = [](history::Second time) {
    const std::string midnight = history::local_text(time).substr(0, 10) + "T00:00:00.000Z";
    return history::second_of(parse_utc_timestamp(midnight).value_or(WallTime())) / history::day;
  };
  const history::Second days = date_of(held.end) - date_of(held.start);
  const std::string time_of_day(split(without_year_and_second(held.end), ' ').back());
  return {without_year_and_second(held.start), days > 0 ? formatted("{}+{}", time_of_day, days) : time_of_day};
}

/// Writes the figures of one table alike, and keeps the reasons for those that are missing.
class UsageCells {
 public:
  explicit UsageCells(const UsageReport& report) : whole_(report.gpu_seconds()), decimals_(decimals_for(report)) {}

  [[nodiscard]] std::string hours(double seconds) const { return figure(seconds / seconds_in_an_hour); }
  [[nodiscard]] Line share(double seconds) const {
    return {formatted("{:.0f}%", whole_ > 0 ? 100 * seconds / whole_ : 0), Tone::faint};
  }

  Line idle(const UsageRow& row, bool as_a_share) {
    if (!row.key) return {};
    const double idle_share = row.amounts.idle.mean().value_or(0);
    const auto text = [&](double seconds) {
      return as_a_share ? formatted("{:.0f}%", 100 * idle_share) : hours(seconds);
    };
    return cell("Idle time", row.idle_seconds().map(text), idle_share > 0.5 ? Tone::warning : Tone::plain);
  }

  Line load(std::string_view what, const UsageRow& row, const Reading<double>& percent) {
    if (!row.key) return {};
    return cell(what, percent.map([](double mean) { return formatted("{:.0f}%", mean); }),
                percent.value_or(0) < low_load ? Tone::warning : Tone::plain);
  }

  Line peak(const UsageRow& row, std::string_view unit) {
    if (!row.key || row.amounts.gpu_seconds <= 0) return {};
    return cell("Peak memory",
                row.peak_memory().map([&](double bytes) { return formatted("{:.1f}{}", bytes / gibibyte, unit); }));
  }

  Line energy(const UsageRow& row) {
    const bool is_partial = row.energy() && row.coverage_of(row.amounts.energy) < whole_coverage;
    if (is_partial) notes_.insert("> Energy was measured for only a part of that time.");
    return cell("Energy", row.energy().map([&](double joules) {
      return (is_partial ? ">" : "") + figure(joules / joules_in_a_kilowatt_hour);
    }));
  }

  Line cell(std::string_view what, const Reading<std::string>& shown, Tone tone = Tone::plain) {
    if (shown) return {*shown, tone};
    notes_.insert(formatted("{} is n/a where {}.", what, shown.missing().detail));
    return {"n/a", Tone::faint};
  }

  [[nodiscard]] const std::set<std::string>& notes() const { return notes_; }

 private:
  [[nodiscard]] std::string figure(double number) const { return formatted("{:.{}f}", number, decimals_); }

  double whole_;
  int decimals_;
  std::set<std::string> notes_;
};

Page table_of_sums(const UsageReport& report, UsageCells& cells, int columns) {
  constexpr std::array headings{"User", "Slurm job", "Pod", "GPU"};
  Table table("lrrrrr");
  table.add_headings(
      {headings.at(static_cast<std::size_t>(report.by)), "GPU-hours", "Share", "Idle hours", "Peak memory", "kWh"});
  for (const UsageRow& row : report.rows) {
    const std::string host = has_gpus_of_several_hosts(report) && row.key ? row.hosts.begin()->first + " " : "";
    table.add_row({{host + key_text(row), row.key ? Tone::plain : Tone::faint},
                   cells.hours(row.amounts.gpu_seconds),
                   cells.share(row.amounts.gpu_seconds),
                   cells.idle(row, false),
                   cells.peak(row, " GiB"),
                   cells.energy(row)});
  }
  if (const double seconds = report.not_recorded_seconds(); seconds > 0)
    table.add_row({{not_recorded, Tone::faint}, cells.hours(seconds), cells.share(seconds)});
  table.add_row({{"Total", Tone::title}, {cells.hours(report.gpu_seconds()), Tone::title}});
  return table.lines_within(columns, 0);
}

Page table_of_jobs(const UsageReport& report, UsageCells& cells, int columns) {
  Table table("llllrrrrrrrr");
  table.add_headings({"Job", "User", "Start", "End", "GPUs", "Hours", "Unused", "Util", "SM", "Idle", "GiB", "kWh"});
  std::vector<std::string> rest;
  for (const UsageRow& row : report.rows) {
    const std::string hours = cells.hours(row.amounts.gpu_seconds);
    if (!row.is_named()) {
      rest.push_back(formatted("{} {}", hours, row.key ? "outside any job" : "by nobody"));
      continue;
    }
    const auto [start, end] = start_and_end_of(row.amounts.held.value_or(report.period));
    const auto unused = row.unused_seconds().map([&](double seconds) { return cells.hours(seconds); });
    table.add_row({key_text(row), users_text(row), start, end, std::to_string(row.gpu_count()), hours,
                   cells.cell("Unused time", unused, Tone::title), cells.load("Utilisation", row, row.utilization()),
                   cells.load("SM activity", row, row.activity()), cells.idle(row, true), cells.peak(row, ""),
                   cells.energy(row)});
  }
  if (table.width() > columns) table.tighten();
  // No name or figure is cut, and the times and the GPUs tell most of what the hours would.
  constexpr std::size_t hours_column = 5;
  if (table.width() > columns) table.remove_column(hours_column);
  Page page = table.lines();
  if (page.size() == 1) page = {Line("No Slurm job had a GPU.")};
  if (report.not_recorded_seconds() > 0) rest.push_back(cells.hours(report.not_recorded_seconds()) + " not recorded");
  const std::string total = formatted("Total {} GPU-hours", cells.hours(report.gpu_seconds()));
  append_paragraph(page,
                   wrapped({}, total + (rest.empty() ? "" : ", of which " + join(rest, ", ")), columns, Tone::title));
  return page;
}

std::vector<std::string> explanations_of(const UsageReport& report) {
  std::vector<std::string> texts{
      report.by == UsageKey::job
          ? "Unused is a job's GPU-hours less their SM activity, or else their utilisation. Idle is the time "
            "without any work for 10 s or more. GiB is the most memory on any one GPU."
          : "A shared GPU's time and energy are split in proportion to memory use. Idle hours had no work in the 10 s "
            "before. Peak memory is the most on any one GPU."};
  if (report.lacks_allocations) {
    texts.emplace_back(
        "A GPU that Slurm gave to a job counts only while the job had a process on it, since the recorder may not "
        "read the jobs' environments. docs/history.md shows how to allow that.");
  }
  if (report.skipped_seconds > 0) {
    texts.push_back(
        formatted("{} of this period is not counted: the clock jumped over it, or it is a gap of over a year.",
                  short_duration(report.skipped_seconds)));
  }
  return texts;
}

std::string csv_number(const Reading<double>& value, double unit) {
  return value ? formatted("{:.6f}", *value / unit) : "";
}

std::vector<std::string> csv_cells_of_a_job(const UsageRow& row) {
  const auto time = [&](history::Second history::Period::*end) {
    return row.is_named() && row.amounts.held ? utc_seconds(history::wall_time_at((*row.amounts.held).*end)) : "";
  };
  return {csv_text(users_text(row)),
          time(&history::Period::start),
          time(&history::Period::end),
          std::to_string(row.gpu_count()),
          csv_number(row.utilization(), 1),
          csv_number(row.activity(), 1),
          csv_number(row.unused_seconds(), seconds_in_an_hour)};
}

}  // namespace

Page usage_view(const UsageReport& report, int columns) {
  const std::string hosts = report.hosts.size() > 1 ? " on " + counted(report.hosts.size(), "host") : "";
  Page page =
      wrapped({},
              formatted("{}{} from {} to {}", counted(static_cast<std::size_t>(report.gpu_count()), "GPU"), hosts,
                        history::local_text(report.period.start), history::local_text(report.period.end)),
              columns, Tone::title);
  UsageCells cells(report);
  append_paragraph(page, (report.by == UsageKey::job ? table_of_jobs : table_of_sums)(report, cells, columns));
  std::vector<std::string> notes = explanations_of(report);
  notes.insert(notes.end(), cells.notes().begin(), cells.notes().end());
  page.emplace_back();
  for (const std::string& note : notes) append(page, wrapped({}, note, columns, Tone::faint));
  return page;
}

std::string usage_csv(const UsageReport& report) {
  std::vector<std::string> headings{std::string(history::usage_key_names.at(static_cast<std::size_t>(report.by))),
                                    "gpu_hours", "idle_hours", "peak_memory_gib", "energy_kwh"};
  if (report.by == UsageKey::job)
    headings.insert(headings.end(),
                    {"user", "start", "end", "gpu_count", "utilization", "sm_activity", "unused_hours"});
  if (has_gpus_of_several_hosts(report)) headings.emplace_back("host");
  std::string csv = join(headings, ",") + "\n";
  const auto add = [&](std::vector<std::string> cells) {
    cells.resize(headings.size());
    csv += join(cells, ",") + "\n";
  };
  for (const UsageRow& row : report.rows) {
    std::vector<std::string> cells{csv_text(key_text(row)), csv_number(row.amounts.gpu_seconds, seconds_in_an_hour),
                                   csv_number(row.idle_seconds(), seconds_in_an_hour),
                                   csv_number(row.peak_memory(), gibibyte),
                                   csv_number(row.energy(), joules_in_a_kilowatt_hour)};
    if (report.by == UsageKey::job) std::ranges::copy(csv_cells_of_a_job(row), std::back_inserter(cells));
    if (has_gpus_of_several_hosts(report) && row.key) cells.push_back(csv_text(row.hosts.begin()->first));
    add(std::move(cells));
  }
  if (report.not_recorded_seconds() > 0)
    add({csv_text(not_recorded), csv_number(report.not_recorded_seconds(), seconds_in_an_hour)});
  return csv;
}

}  // namespace gpufacts
