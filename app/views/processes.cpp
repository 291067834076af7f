#include "views/processes.hpp"

#include <algorithm>

#include "analysis/availability.hpp"
#include "analysis/holders.hpp"
#include "base/format.hpp"
#include "base/time.hpp"
#include "terminal/table.hpp"

namespace gpufacts {
namespace {

/// Enough for a program and its script. Columns give way until the command has this much.
constexpr int least_command_columns = 18;
/// Enough for "container" and a short id.
constexpr int least_job_columns = 22;

struct Column {
  std::string heading;
  char alignment;
  std::vector<std::optional<Line>> cells{};
};

std::optional<Line> cell_of(const Reading<std::string>& text, int most_columns = 255) {
  return text && !text->empty() ? std::optional(Line(*text).cut_to(most_columns)) : std::nullopt;
}

Reading<std::string> whole_percent(const Reading<double>& percent) {
  return percent.map([](double number) { return formatted("{:.0f}%", number); });
}

std::optional<Line> idle_cell(const Process& process) {
  const Reading<double> idle = process.number("idle");
  if (!idle) return std::nullopt;
  // Shorter gaps are within the driver's sampling.
  constexpr double least_idle_seconds = 3;
  const bool is_exact = process.is_on("seen_working");
  if (is_exact && *idle < least_idle_seconds) return Line();
  const bool is_a_holder = is_compute(process) && *idle >= idle_after_seconds;
  return Line((is_exact ? "" : ">") + short_duration(*idle), is_a_holder ? Tone::warning : Tone::faint);
}

std::vector<Column> columns_for(const std::vector<ProcessRow>& rows, int most_job_columns, ProcessView view,
                                Footnotes& notes) {
  std::vector<Column> columns;
  const auto add = [&](std::string heading, char alignment, auto cell) {
    Column column{std::move(heading), alignment};
    for (const ProcessRow& row : rows) column.cells.push_back(cell(row, *row.process));
    if (std::ranges::any_of(column.cells, &std::optional<Line>::has_value)) columns.push_back(std::move(column));
  };
  using Row = const ProcessRow&;
  add("Host", 'l', [](Row row, const Process&) { return cell_of(std::string(row.host), 20); });
  add("GPU", 'r', [](Row row, const Process&) {
    const std::string instance = row.instance != nullptr ? formatted(" MIG {}", row.instance->index()) : "";
    return Line(std::to_string(row.gpu->index()) + instance, Tone::accent);
  });
  add("PID", 'r', [](Row, const Process& one) { return cell_of(one.shown("pid")); });
  add("User", 'l', [](Row, const Process& one) { return cell_of(one.text("user"), 12); });
  add("Memory", 'r', [&](Row row, const Process& one) {
    return notes.cell(one.shown("used_memory"), "process memory", row.gpu->index());
  });
  add("Util", 'r', [](Row, const Process& one) { return cell_of(whole_percent(one.number("utilization.sm"))); });
  if (view == ProcessView::live) add("Idle", 'r', [](Row, const Process& one) { return idle_cell(one); });
  add(view == ProcessView::live ? "CPU" : "CPU avg", 'r',
      [](Row, const Process& one) { return cell_of(whole_percent(one.number("utilization.cpu"))); });
  add("RAM", 'r', [](Row, const Process& one) { return cell_of(one.shown("host_memory")); });
  add("Age", 'r', [](Row, const Process& one) { return cell_of(one.number("age").map(short_duration)); });
  add("Job", 'l', [&](Row, const Process& one) { return cell_of(job_of(one), most_job_columns); });
  return columns;
}

Table table_of(const std::vector<Column>& columns) {
  std::string alignments;
  std::vector<std::string> headings;
  for (const Column& column : columns) {
    alignments += column.alignment;
    headings.push_back(column.heading);
  }
  Table table(alignments);
  table.add_headings(headings);
  for (std::size_t row = 0; row < columns.front().cells.size(); ++row) {
    std::vector<Line> cells;
    for (const Column& column : columns) cells.push_back(column.cells[row].value_or(Line("-", Tone::faint)));
    table.add_row(std::move(cells));
  }
  return table;
}

Table table_within(std::vector<Column> columns, int room) {
  if (const Table roomy = table_of(columns); roomy.width() <= room) return roomy;
  constexpr std::array expendable{"Age", "RAM", "CPU", "Job"};
  for (const auto* next = expendable.begin();; ++next) {
    Table table = table_of(columns);
    table.tighten();
    // The command is cut further before what a process uses goes.
    const int spare = next == expendable.begin() ? 0 : least_command_columns / 2;
    if (table.width() <= room + spare || next == expendable.end()) return table;
    std::erase_if(columns, [&](const Column& column) { return column.heading.starts_with(*next); });
  }
}

// The program's folder gives way first, so that its name and arguments stay in sight.
Line command_cell(const Process& process, int room) {
  const Reading<std::string> command = either(process.text("command"), process.text("name"));
  if (!command) return {formatted("({})", command.missing().text()), Tone::faint};
  const Line whole(*command);
  return whole.width() <= room ? whole : Line(*short_command(process));
}

}  // namespace

void add_process_rows(std::vector<ProcessRow>& rows, const Gpu& gpu, std::string_view host) {
  const auto add = [&](const Gpu& holder, const Gpu* instance) {
    if (!holder.processes) return;
    for (const Process& process : *holder.processes) rows.push_back({&process, &gpu, instance, host});
  };
  add(gpu, nullptr);
  for (const Gpu& instance : gpu.mig) add(instance, &instance);
}

Page process_table(const std::vector<ProcessRow>& rows, int columns, ProcessView view, Footnotes& notes) {
  const Table table = table_within(columns_for(rows, std::max(columns / 4, least_job_columns), view, notes),
                                   columns - least_command_columns - 2);
  Page page = table.lines();
  const int start = table.width() + 2;
  for (std::size_t i = 0; i < page.size(); ++i) {
    page[i].pad_to(start).append(i == 0 ? Line("Command", Tone::title)
                                        : command_cell(*rows[i - 1].process, columns - start));
    page[i] = page[i].cut_to(columns);
  }
  return page;
}

std::optional<std::string> memory_account(const Gpu& gpu) {
  const Reading<double> used = gpu.number("memory.used");
  const Reading<double> unattributed = gpu.number("memory.unattributed");
  if (!used || !unattributed || !gpu["memory.free"]) return std::nullopt;
  const auto size = [](double bytes) { return size_text(std::max(bytes, 0.0)); };
  const std::string reserve =
      gpu.shown("memory.reserved").map([](const std::string& shown) { return shown + " driver, "; }).value_or("");
  return formatted("{} processes, {}{} unattributed, {} free", size(*used - *unattributed), reserve,
                   size(*unattributed), *gpu.shown("memory.free"));
}

Page process_section(const Snapshot& snapshot, int columns, Footnotes& notes) {
  std::vector<ProcessRow> rows;
  for (const Gpu& gpu : snapshot.gpus) add_process_rows(rows, gpu);
  bool any_list_is_known = false;
  for (const Gpu& gpu : snapshot.gpus) {
    const bool is_known = !gpu.why_no_processes();
    any_list_is_known |= is_known;
    if (!is_known && !gpu.fault()) notes.cell(gpu.processes.missing(), "processes", gpu.index());
  }
  if (!rows.empty()) return process_table(rows, columns, ProcessView::still, notes);
  return any_list_is_known ? Page{Line("No processes.", Tone::faint)} : Page();
}

}  // namespace gpufacts
