#include "views/processes.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "terminal/table.hpp"

namespace gpufacts {
namespace {

std::string short_age(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::clamp(seconds, 0.0, 1e12));
  if (whole < 60) return formatted("{}s", whole);
  if (whole < 3600) return formatted("{}m", whole / 60);
  if (whole < 86400) return formatted("{}h{:02}m", whole / 3600, whole / 60 % 60);
  return formatted("{}d{:02}h", whole / 86400, whole / 3600 % 24);
}

std::string job_of(const Process& process) {
  if (const auto job = process.text("slurm_job")) return "slurm " + *job;
  if (const auto pod = process.text("pod")) return "pod " + pod->substr(0, 8);
  return process.text("container")
      .map([](const std::string& id) { return "container " + id.substr(0, 12); })
      .value_or("");
}

// The program's folder gives way first, so that its name and arguments stay in sight.
Line command_cell(const Process& process, int room) {
  const Reading<std::string> command = either(process.text("command"), process.text("name"));
  if (!command) return {formatted("({})", command.missing().text()), Tone::faint};
  Line whole(*command);
  const std::size_t slash = command->substr(0, command->find(' ')).rfind('/');
  return whole.width() <= room || slash == std::string::npos ? whole : Line(command->substr(slash + 1));
}

}  // namespace

void add_process_rows(std::vector<ProcessRow>& rows, const Gpu& gpu) {
  const auto add = [&](const Gpu& holder, const Gpu* instance) {
    if (!holder.processes) return;
    for (const Process& process : *holder.processes) rows.push_back({&process, &gpu, instance});
  };
  add(gpu, nullptr);
  for (const Gpu& instance : gpu.mig) add(instance, &instance);
}

Page process_table(const std::vector<ProcessRow>& rows, int columns, Footnotes& notes) {
  const bool has_jobs =
      std::any_of(rows.begin(), rows.end(), [](const ProcessRow& row) { return !job_of(*row.process).empty(); });
  Table table(has_jobs ? "rrlrrl" : "rrlrr");
  std::vector<std::string> headings{"GPU", "PID", "User", "Age", "Memory"};
  if (has_jobs) headings.emplace_back("Job");
  table.add_headings(headings);
  for (const auto& [process, gpu, instance] : rows) {
    const std::string place =
        instance != nullptr ? formatted("{} MIG {}", gpu->index(), instance->index()) : std::to_string(gpu->index());
    std::vector<Line> cells{{place, Tone::accent},
                            process->shown("pid").value_or("-"),
                            Line(process->text("user").value_or("-")).cut_to(12),
                            process->number("age").map(short_age).value_or("-"),
                            notes.cell(process->shown("used_memory"), "process memory", gpu->index())};
    if (has_jobs) cells.push_back(Line(job_of(*process)).cut_to(22));
    table.add_row(std::move(cells));
  }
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
  const auto size = [](double bytes) {
    return display(static_cast<std::int64_t>(std::clamp(bytes, 0.0, 0x1p62)), Unit::bytes);
  };
  const std::string reserve =
      gpu.shown("memory.reserved").map([](const std::string& shown) { return shown + " driver, "; }).value_or("");
  return formatted("{} processes, {}{} unattributed, {} free", size(*used - *unattributed), reserve,
                   size(*unattributed), *gpu.shown("memory.free"));
}

Page process_section(const Snapshot& snapshot, int columns, Footnotes& notes) {
  std::vector<ProcessRow> rows;
  for (const Gpu& gpu : snapshot.gpus) add_process_rows(rows, gpu);
  bool any_list_is_known = false;
  Page accounts;
  for (const Gpu& gpu : snapshot.gpus) {
    const bool is_known = gpu.processes || std::any_of(gpu.mig.begin(), gpu.mig.end(),
                                                       [](const Gpu& one) { return one.processes.has_value(); });
    any_list_is_known |= is_known;
    if (!is_known && !gpu.fault()) notes.cell(gpu.processes.missing(), "processes", gpu.index());
    constexpr double worth_explaining = 64 * mebibyte;
    const auto account = memory_account(gpu);
    if (account && gpu.number("memory.used").value_or(0) >= worth_explaining) {
      append(accounts, wrapped({formatted("GPU {}: ", gpu.index()), Tone::faint}, *account, columns, Tone::faint));
    }
  }
  Page page;
  if (!rows.empty()) page = process_table(rows, columns, notes);
  if (rows.empty() && any_list_is_known) page.emplace_back("No processes.", Tone::faint);
  append_paragraph(page, accounts);
  return page;
}

}  // namespace gpufacts
