#include "top/overview.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "model/throttle.hpp"
#include "terminal/progress.hpp"
#include "terminal/table.hpp"
#include "views/parts.hpp"

namespace gpufacts::top {
namespace {

using Cell = std::optional<Line>;

struct Column {
  std::string_view heading;
  char alignment;
  int expendability;
  std::function<Cell(const Gpu&)> cell;
};

// Cells keep their width as the numbers move, so that the table stands still.
Column number_column(std::string_view heading, int expendability, GpuKey key, double unit, int digits,
                     std::string_view suffix = "") {
  return {heading, 'r', expendability, [=](const Gpu& gpu) -> Cell {
            const Reading<double> number = gpu.number(key);
            return number ? Cell(formatted("{:{}.0f}{}", *number / unit, digits, suffix)) : std::nullopt;
          }};
}

Column share_column(std::string_view heading, int expendability, GpuKey part, GpuKey whole, double unit, int decimals) {
  return {heading, 'r', expendability, [=](const Gpu& gpu) -> Cell {
            if (!gpu[part]) return std::nullopt;
            const std::string limit = gpu[whole] ? formatted("/{:.0f}", *gpu.number(whole) / unit) : "";
            constexpr double nearly_full = 0.95;
            const bool is_nearly_full = gpu[whole] && *gpu.number(part) > nearly_full * *gpu.number(whole);
            const std::string used =
                formatted("{:{}.{}f}", *gpu.number(part) / unit,
                          std::max<std::size_t>(limit.size(), 2) + (decimals > 0 ? 2 : 0) - 1, decimals);
            return Line(used, is_nearly_full ? Tone::warning : Tone::plain).add(limit, Tone::faint);
          }};
}

Column traffic_column(std::string_view heading, int expendability, GpuKey in, GpuKey out) {
  const auto gigabytes = [](double rate) { return formatted("{:4.{}f}", rate / 1e9, rate < 99.95e9 ? 1 : 0); };
  return {heading, 'r', expendability, [=](const Gpu& gpu) -> Cell {
            if (!gpu[in] || !gpu[out]) return std::nullopt;
            return formatted("{} {}", gigabytes(*gpu.number(in)), gigabytes(*gpu.number(out)));
          }};
}

Cell name_cell(const Gpu& gpu) {
  const std::string name = gpu_name(gpu);
  return Line(name.starts_with("NVIDIA ") ? name.substr(7) : name).cut_to(24);
}

Cell throttle_cell(const Gpu& gpu) {
  const Reading<std::uint64_t> mask = throttle::mask_of(gpu);
  if (!mask) return std::nullopt;
  const std::uint64_t gravest = throttle::gravest_of(*mask);
  const bool is_heat = (gravest & throttle::for_heat) != 0;
  const bool is_fault = is_heat || gravest == throttle::power_brake || gravest == throttle::hardware_slowdown;
  const Tone tone = is_fault ? Tone::bad : throttle::is_held_back(gpu) ? Tone::warning : Tone::faint;
  return Line(is_heat ? "thermal" : throttle::describe(gravest), tone).cut_to(9).pad_to(9);
}

Cell load_bar(const Gpu& gpu) {
  const Reading<double> load = either(gpu.number("activity.sm"), gpu.number("utilization.gpu"));
  return load ? Cell(bar(*load / 100, 12)) : std::nullopt;
}

std::vector<Column> all_columns() {
  return {
      {"Name", 'l', 9, name_cell},
      {"", 'l', 11, load_bar},
      number_column("Util", 1, "utilization.gpu", 1, 3, "%"),
      number_column("SM", 0, "activity.sm", 1, 3, "%"),
      number_column("Tens", 4, "activity.tensor", 1, 3, "%"),
      number_column("DRAM", 4, "activity.memory", 1, 3, "%"),
      share_column("Mem GiB", 2, "memory.used", "memory.total", gibibyte, 1),
      share_column("Watts", 3, "power.draw", "enforced.power.limit", 1, 0),
      number_column("°C", 5, "temperature.gpu", 1, 2),
      number_column("MHz", 7, "clocks.current.sm", 1e6, 4),
      {"Throttle", 'l', 6, throttle_cell},
      traffic_column("PCIe GB/s", 8, "pcie.rx", "pcie.tx"),
      traffic_column("NVLink GB/s", 10, "nvlink.rx", "nvlink.tx"),
  };
}

Table table_with(const std::vector<Column>& columns, const Scene& scene, std::size_t chosen) {
  std::string alignments = "r";
  std::vector<std::string> headings{"GPU"};
  for (const Column& column : columns) {
    alignments += column.alignment;
    headings.emplace_back(column.heading);
  }
  Table table(alignments + "l");
  table.add_headings(headings);
  for (std::size_t i = 0; i < scene.gpus.size(); ++i) {
    const LiveGpu& live = scene.gpus[i];
    const bool is_marked = i == chosen && scene.gpus.size() > 1;
    std::vector<Line> cells{
        {formatted("{}{:2}", is_marked ? ">" : " ", live.gpu.index()), is_marked ? Tone::selected : Tone::accent}};
    if (const auto fault = live.gpu.fault()) {
      cells.emplace_back(
          fault->reason == Reason::timed_out ? formatted("stale: no answer for {:.0f} s", live.age) : fault->text(),
          Tone::bad);
      table.add_open_row(std::move(cells));
      continue;
    }
    for (const Column& column : columns) cells.push_back(column.cell(live.gpu).value_or(Line("-", Tone::faint)));
    table.add_row(std::move(cells));
  }
  return table;
}

}  // namespace

Page overview(const Scene& scene, std::size_t chosen, int columns) {
  std::vector<Column> shown = all_columns();
  std::erase_if(shown, [&](const Column& column) {
    return std::none_of(scene.gpus.begin(), scene.gpus.end(),
                        [&](const LiveGpu& live) { return column.cell(live.gpu).has_value(); });
  });
  for (;;) {
    const Table table = table_with(shown, scene, chosen);
    if (table.width() <= columns + 2 || shown.empty()) return table.lines();
    shown.erase(std::max_element(shown.begin(), shown.end(),
                                 [](const Column& a, const Column& b) { return a.expendability < b.expendability; }));
  }
}

}  // namespace gpufacts::top
