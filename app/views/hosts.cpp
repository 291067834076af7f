#include "views/hosts.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "terminal/table.hpp"
#include "views/availability.hpp"
#include "views/host_rows.hpp"
#include "views/parts.hpp"

namespace gpufacts {
namespace {

/// Narrower than this, temperature and power give way to who holds each GPU.
constexpr int columns_for_sensors = 110;
constexpr int longest_name = 24;

void add_rows_of(Table& table, const Line& host, const Gpu& gpu, bool shows_sensors) {
  const auto cell = [](const Reading<std::string>& shown, Tone tone = Tone::plain) {
    return shown ? Line(*shown, tone) : Line("n/a", Tone::faint);
  };
  const Line index(std::to_string(gpu.index()), Tone::accent);
  const Line name = Line(short_gpu_name(gpu)).cut_to(longest_name);
  if (const auto fault = gpu.fault())
    return table.add_open_row({host, index, name, availability_cell(gpu), {fault->text(), Tone::bad}});
  const auto add = [&](const Gpu& part, std::vector<Line> cells, const Line& holder) {
    const bool is_whole = &part == &gpu;
    cells.push_back(availability_cell(part));
    if (shows_sensors) {
      cells.push_back(is_whole ? cell(gpu.shown("temperature.gpu"), temperature_tone(gpu)) : Line());
      cells.push_back(is_whole ? cell(power_use(gpu)) : Line());
    }
    cells.insert(cells.end(),
                 {is_whole ? cell(gpu.shown("utilization.gpu")) : Line(), cell(memory_cell(part)), holder});
    table.add_open_row(std::move(cells));
  };
  add(gpu, {host, index, name}, gpu.mig.empty() || gpu["availability.reason"] ? holder_cell(gpu) : Line());
  for (const Gpu& instance : gpu.mig)
    add(instance, {host, index, Line(instance_title(instance), Tone::faint).cut_to(longest_name)},
        holder_cell(instance));
}

std::vector<HostRow> sorted_rows_of(std::span<const hosts::HostSnapshot> machines) {
  std::vector<HostRow> rows;
  for (const hosts::HostSnapshot& one : machines) rows.push_back(HostRow::of(one.host, one.snapshot, one.error));
  put_problems_first(rows);
  return rows;
}

// In a long list the first rows scroll out of sight.
Page hosts_with_problems(std::span<const hosts::HostSnapshot> machines, int columns) {
  constexpr std::size_t most_named = 12;
  std::vector<std::string> names;
  for (const HostRow& row : sorted_rows_of(machines)) {
    if (row.trouble != HostRow::Trouble::none) names.push_back(row.host);
  }
  if (names.empty()) return {};
  const std::size_t others = names.size() - std::min(names.size(), most_named);
  names.resize(names.size() - others);
  return wrapped({"Problems on ", Tone::bad}, join(names, ", ") + (others > 0 ? formatted(" and {} more", others) : ""),
                 columns, Tone::bad);
}

}  // namespace

HostLayout layout_for(std::span<const hosts::HostSnapshot> answered, std::size_t host_count, int lines) {
  /// The headings, a blank line, the sum and the next prompt.
  constexpr std::size_t other_lines = 4;
  std::size_t rows = 0;
  for (const hosts::HostSnapshot& machine : answered) {
    rows += std::max<std::size_t>(machine.snapshot.gpus.size(), 1);
    for (const Gpu& gpu : machine.snapshot.gpus) rows += gpu.mig.size();
  }
  const bool fits = std::cmp_less_equal(rows * host_count / answered.size() + other_lines, lines);
  return fits || host_count == 1 ? HostLayout::row_for_each_gpu : HostLayout::row_for_each_host;
}

Page hosts_view(std::span<const hosts::HostSnapshot> machines, HostLayout layout, int columns) {
  if (layout == HostLayout::row_for_each_host) return host_table(sorted_rows_of(machines), columns);
  const bool shows_sensors = columns >= columns_for_sensors;
  Table table(shows_sensors ? "lrllrrrrl" : "lrllrrl");
  std::vector<std::string> headings{"Host", "GPU", "Name", "State", "Temp", "Power", "Util", "Memory", "Used by"};
  std::erase_if(headings, [&](const std::string& one) { return !shows_sensors && (one == "Temp" || one == "Power"); });
  if (std::ranges::any_of(machines, [](const auto& one) { return !one.snapshot.gpus.empty(); }))
    table.add_headings(headings);
  for (const hosts::HostSnapshot& machine : machines) {
    const Line host = Line(machine.host, Tone::title).cut_to(std::max(columns / 4, 4));
    if (machine.snapshot.gpus.empty())
      table.add_open_row({host, {machine.error.value_or(why_no_gpus(machine.snapshot)), Tone::bad}});
    for (const Gpu& gpu : machine.snapshot.gpus) add_rows_of(table, host, gpu, shows_sensors);
  }
  return cut_to(table.lines(), columns);
}

Page smi_caveat(std::size_t host_count, std::string_view limit, int columns) {
  if (host_count == 0) return {};
  return wrapped({}, formatted("Read through nvidia-smi, which {}: {}.", limit, counted(host_count, "host")), columns,
                 Tone::faint);
}

Page hosts_summary(std::span<const hosts::HostSnapshot> machines, HostLayout layout, int columns) {
  const bool has_marks = layout == HostLayout::row_for_each_host;
  std::vector<const Gpu*> gpus;
  std::size_t unread = 0;
  std::size_t with_gpus = 0;
  std::size_t through_smi = 0;
  for (const hosts::HostSnapshot& machine : machines) {
    for (const Gpu& gpu : machine.snapshot.gpus) gpus.push_back(&gpu);
    if (machine.error) ++unread;
    if (!machine.snapshot.gpus.empty()) ++with_gpus;
    if (!machine.error && machine.is_from_smi) ++through_smi;
  }
  Line line(formatted("{} on {}{}", counted(gpus.size(), "GPU"), counted(with_gpus, "host"), gpus.empty() ? "" : ": "));
  const Line tally = availability_tally(gpus, has_marks ? MarkKey::explained : MarkKey::none);
  Page page = cut_to(line.width() + tally.width() <= columns ? Page{line.append(tally)} : Page{line, tally}, columns);
  if (unread > 0) page.emplace_back(formatted("{} could not be read", counted(unread, "host")), Tone::bad);
  if (has_marks) append(page, hosts_with_problems(machines, columns));
  append(page, smi_caveat(through_smi, "cannot tell a pause from idleness", columns));
  return page;
}

}  // namespace gpufacts
