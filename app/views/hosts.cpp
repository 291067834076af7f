#include "views/hosts.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "terminal/table.hpp"
#include "views/availability.hpp"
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

}  // namespace

Page hosts_view(std::span<const hosts::HostSnapshot> machines, int columns) {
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

Page hosts_summary(std::span<const hosts::HostSnapshot> machines, int columns) {
  std::vector<const Gpu*> gpus;
  std::size_t unread = 0;
  std::size_t through_smi = 0;
  for (const hosts::HostSnapshot& machine : machines) {
    for (const Gpu& gpu : machine.snapshot.gpus) gpus.push_back(&gpu);
    if (machine.error) ++unread;
    if (!machine.error && machine.is_from_smi) ++through_smi;
  }
  Line line(formatted("{} on {}{}", counted(gpus.size(), "GPU"), counted(machines.size() - unread, "host"),
                      gpus.empty() ? "" : ": "));
  line.append(availability_tally(gpus));
  Page page{line.cut_to(columns)};
  if (unread > 0) page.emplace_back(formatted("{} could not be read", counted(unread, "host")), Tone::bad);
  append(page, smi_caveat(through_smi, "cannot tell a pause from idleness", columns));
  return page;
}

}  // namespace gpufacts
