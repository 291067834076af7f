#include "top/overview.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "model/throttle.hpp"
#include "terminal/bars.hpp"
#include "terminal/table.hpp"
#include "views/availability.hpp"
#include "views/parts.hpp"

namespace gpufacts::top {
namespace {

using Cell = std::optional<Line>;

constexpr int shortest_bar = 7;
constexpr int longest_bar = 30;
constexpr int column_gap = 2;

struct Bar {
  std::string_view heading;
  int expendability;
  Tone tone;
  std::function<Reading<double>(const Gpu&)> share;
};

/// The higher its expendability, the sooner a column or its bar goes.
struct Column {
  std::string_view heading;
  char alignment;
  int expendability;
  std::function<Cell(const Gpu&)> cell;
  std::optional<Bar> bar{};
  std::vector<Cell> cells{};  ///< For each row.
  int width = 0;              ///< Of the cells.

  [[nodiscard]] std::string_view shown_heading() const { return bar ? bar->heading : heading; }
  [[nodiscard]] int width_with(int bar_columns) const {
    return std::max(width + (bar ? 1 + bar_columns : 0), Line(shown_heading()).width());
  }
};

struct Row {
  const Machine* machine;
  const Gpu* gpu;   ///< Null for a host without any.
  const Gpu* part;  ///< The instance, or again the GPU.

  [[nodiscard]] bool has_readings() const { return gpu != nullptr && !gpu->fault(); }
};

// Cells keep their width as the numbers move, so that the table stands still.
Column number_column(std::string_view heading, int expendability, GpuKey key, double unit, int digits,
                     std::string_view suffix = "") {
  return {heading, 'r', expendability, [=](const Gpu& gpu) -> Cell {
            const Reading<double> number = gpu.number(key);
            return number ? Cell(formatted("{:{}.0f}{}", *number / unit, digits, suffix)) : std::nullopt;
          }};
}

Column percent_column(std::string_view heading, int expendability, GpuKey key, std::string_view bar_heading,
                      int bar_expendability) {
  Column column = number_column(heading, expendability, key, 1, 3, "%");
  const auto share = [=](const Gpu& gpu) { return gpu.number(key).map([](double percent) { return percent / 100; }); };
  column.bar = {bar_heading, bar_expendability, Tone::good, share};
  return column;
}

Column share_column(std::string_view heading, int expendability, GpuKey part, GpuKey whole, double unit, int decimals,
                    Bar bar) {
  bar.share = [=](const Gpu& gpu) { return combine(gpu.number(part), gpu.number(whole), std::divides<>()); };
  const auto cell = [=](const Gpu& gpu) -> Cell {
    if (!gpu[part]) return std::nullopt;
    const std::string limit = gpu[whole] ? formatted("/{:.0f}", *gpu.number(whole) / unit) : "";
    constexpr double nearly_full = 0.95;
    const std::size_t digits = std::max<std::size_t>(limit.size(), 2) + (decimals > 0 ? 2 : 0) - 1;
    const std::string used = formatted("{:{}.{}f}", *gpu.number(part) / unit, digits, decimals);
    return Line(used, bar.share(gpu).value_or(0) > nearly_full ? Tone::warning : Tone::plain).add(limit, Tone::faint);
  };
  return {heading, 'r', expendability, cell, bar};
}

Column traffic_column(std::string_view heading, int expendability, GpuKey in, GpuKey out) {
  const auto gigabytes = [](double rate) { return formatted("{:4.{}f}", rate / 1e9, rate < 99.95e9 ? 1 : 0); };
  return {heading, 'r', expendability, [=](const Gpu& gpu) -> Cell {
            if (!gpu[in] || !gpu[out]) return std::nullopt;
            return formatted("{} {}", gigabytes(*gpu.number(in)), gigabytes(*gpu.number(out)));
          }};
}

Cell name_cell(const Gpu& gpu) {
  return (gpu["mig.profile"] ? Line(instance_title(gpu), Tone::faint) : Line(short_gpu_name(gpu))).cut_to(24);
}

Cell state_cell(const Gpu& gpu) { return availability_cell(gpu).pad_to(6); }

Cell user_cell(const Gpu& gpu) { return Line(users_of({&gpu})).cut_to(16).pad_to(5); }

Cell temperature_cell(const Gpu& gpu) {
  const Reading<std::int64_t> degrees = gpu.integer("temperature.gpu");
  return degrees ? Cell(Line(formatted("{:2}", *degrees), temperature_tone(gpu))) : std::nullopt;
}

Cell throttle_cell(const Gpu& gpu) {
  const Reading<std::uint64_t> mask = throttle::mask_of(gpu);
  if (!mask) return std::nullopt;
  const std::uint64_t gravest = throttle::gravest_of(*mask);
  const bool is_heat = (gravest & throttle::for_heat) != 0;
  const bool is_fault = (gravest & throttle::alarming) != 0;
  const Tone tone = is_fault ? Tone::bad : throttle::is_held_back(gpu) ? Tone::warning : Tone::faint;
  return Line(is_heat ? "thermal" : throttle::describe(gravest), tone).cut_to(9).pad_to(9);
}

std::vector<Column> all_columns(const std::vector<Row>& rows) {
  const auto lacks_activity = [](const Row& row) { return row.has_readings() && !(*row.part)["activity.sm"]; };
  const auto is_instance = [](const Row& row) { return row.part != row.gpu; };
  // Every GPU gets a bar for its work, under a heading that is true of all.
  const bool all_have_activity = std::ranges::none_of(rows, lacks_activity);
  return {
      {"Name", 'l', std::ranges::any_of(rows, is_instance) ? 4 : 11, name_cell},
      {"State", 'l', 0, state_cell},
      {"Users", 'l', 12, user_cell},
      percent_column("Util", 2, "utilization.gpu", "Utilisation", all_have_activity ? 20 : 8),
      percent_column("SM", 1, "activity.sm", "SM activity", all_have_activity ? 8 : 15),
      percent_column("Tens", 6, "activity.tensor", "Tensor activity", 17),
      percent_column("Mem BW", 10, "activity.memory", "Memory bandwidth", 19),
      share_column("Used GiB", 1, "memory.used", "memory.total", gibibyte, 1,
                   {"Memory used, GiB", 9, Tone::accent, {}}),
      share_column("Watts", 3, "power.draw", "enforced.power.limit", 1, 0, {"Power, W", 18, Tone::warning, {}}),
      {"°C", 'r', 5, temperature_cell},
      number_column("Fan", 14, "fan.speed", 1, 3, "%"),
      number_column("MHz", 13, "clocks.current.sm", 1e6, 4),
      {"Throttle", 'l', 7, throttle_cell},
      traffic_column("PCIe GB/s", 14, "pcie.rx", "pcie.tx"),
      traffic_column("NVLink GB/s", 16, "nvlink.rx", "nvlink.tx"),
  };
}

std::vector<Row> rows_of(const Scene& scene) {
  std::vector<Row> rows;
  for (const Machine& machine : scene.machines) {
    if (machine.trouble || machine.now.snapshot.gpus.empty()) rows.push_back({&machine, nullptr, nullptr});
    if (machine.trouble) continue;
    for (const Gpu& gpu : machine.now.snapshot.gpus) {
      rows.push_back({&machine, &gpu, &gpu});
      for (const Gpu& instance : gpu.mig) rows.push_back({&machine, &gpu, &instance});
    }
  }
  // A host in trouble must not be scrolled out of sight.
  std::stable_partition(rows.begin(), rows.end(), [](const Row& row) { return row.gpu == nullptr; });
  return rows;
}

std::vector<Column> filled_columns(const std::vector<Row>& rows) {
  std::vector<Column> columns = all_columns(rows);
  for (Column& column : columns) {
    for (const Row& row : rows) {
      const Cell& cell = column.cells.emplace_back(row.has_readings() ? column.cell(*row.part) : std::nullopt);
      if (cell) column.width = std::max(column.width, cell->width());
    }
  }
  std::erase_if(columns, [](const Column& column) { return column.width == 0; });
  return columns;
}

int width_of(const std::vector<Column>& columns, int bar_columns) {
  int total = 0;
  for (const Column& column : columns) total += column_gap + column.width_with(bar_columns);
  return total;
}

/// Gives the length of the bars.
int fit(std::vector<Column>& columns, int room) {
  while (!columns.empty() && width_of(columns, shortest_bar) > room) {
    const auto next = std::ranges::max_element(
        columns, {}, [](const Column& one) { return one.bar ? one.bar->expendability : one.expendability; });
    if (next->bar) {
      next->bar.reset();
    } else {
      columns.erase(next);
    }
  }
  int bar_columns = shortest_bar;
  while (bar_columns < longest_bar && width_of(columns, bar_columns + 1) <= room) ++bar_columns;
  return bar_columns;
}

Line cell_with_bar(const Column& column, std::size_t place, const Row& row, int bar_columns) {
  const Cell& cell = column.cells[place];
  if (!cell && row.part != row.gpu) return {};
  Line line = cell.value_or(Line("-", Tone::faint));
  if (!column.bar) return line;
  line = line.right_aligned(column.width);
  const Reading<double> share = column.bar->share(*row.part);
  return share ? line.add(" ").append(thin_bar(*share, column.width_with(bar_columns) - line.width(), column.bar->tone))
               : line;
}

Line reason_for(const Row& row) {
  const Machine& machine = *row.machine;
  if (row.gpu == nullptr) return {machine.trouble.value_or(why_no_gpus(machine.now.snapshot)), Tone::bad};
  const Missing fault = *row.gpu->fault();
  const double silence = PlacedGpu{row.machine, row.gpu}.events().silent_seconds;
  const bool is_stale = fault.reason == Reason::timed_out && silence > 0;
  return availability_cell(*row.gpu).add("  ").add(
      is_stale ? formatted("no answer for {:.0f} s", silence) : fault.text(), Tone::bad);
}

}  // namespace

int overview_height(const Scene& scene) { return 1 + static_cast<int>(rows_of(scene).size()); }

Overview overview(const Scene& scene, const Gpu* chosen, int columns) {
  const std::vector<Row> rows = rows_of(scene);
  int host_columns = 0;
  for (const Machine& machine : scene.machines) host_columns = std::max(host_columns, Line(machine.host).width());
  host_columns = scene.has_hosts() ? std::clamp(host_columns, 4, std::max(columns / 5, 4)) : -column_gap;
  std::vector<Column> shown = filled_columns(rows);
  constexpr int index_columns = 3;
  const int bar_columns = fit(shown, columns - host_columns - column_gap - index_columns);

  std::string alignments = scene.has_hosts() ? "lr" : "r";
  std::vector<std::string> headings =
      scene.has_hosts() ? std::vector<std::string>{"Host", "GPU"} : std::vector<std::string>{"GPU"};
  for (const Column& column : shown) {
    alignments += column.bar ? 'l' : column.alignment;
    headings.emplace_back(column.shown_heading());
  }
  Table table(alignments + "l");
  table.add_headings(headings);
  Overview result;
  for (std::size_t place = 0; place < rows.size(); ++place) {
    const Row& row = rows[place];
    std::vector<Line> cells;
    if (scene.has_hosts()) cells.push_back(Line(row.machine->host, Tone::title).cut_to(host_columns));
    const bool is_marked = row.part != nullptr && row.part == chosen && rows.size() > 1;
    if (is_marked) result.chosen_line = place + 1;
    if (row.gpu != nullptr) {
      cells.push_back(row.part != row.gpu ? Line()
                                          : Line(formatted("{}{:2}", is_marked ? ">" : " ", row.gpu->index()),
                                                 is_marked ? Tone::selected : Tone::accent));
    }
    if (!row.has_readings()) {
      cells.push_back(reason_for(row));
      table.add_open_row(std::move(cells));
      continue;
    }
    for (const Column& column : shown) cells.push_back(cell_with_bar(column, place, row, bar_columns));
    table.add_row(std::move(cells));
  }
  result.page = table.lines();
  return result;
}

}  // namespace gpufacts::top
