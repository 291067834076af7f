#include "views/host_rows.hpp"

#include <algorithm>

#include "analysis/availability.hpp"
#include "base/format.hpp"
#include "base/grouping.hpp"
#include "base/text.hpp"
#include "model/throttle.hpp"
#include "terminal/bars.hpp"
#include "terminal/table.hpp"
#include "views/availability.hpp"
#include "views/parts.hpp"

namespace gpufacts {
namespace {

/// From here up there is room for the model and for bars.
constexpr int columns_for_a_roomy_row = 130;
constexpr int host_bar_columns = 12;
constexpr int longest_model = 24;
constexpr int longest_users_beside_a_problem = 10;

using GpuTrouble = std::pair<HostRow::Trouble, std::string>;

std::optional<GpuTrouble> trouble_of(const Gpu& gpu) {
  using enum HostRow::Trouble;
  const bool is_faulty = availability_of(gpu) == Availability::faulty;
  if (const auto silence = gpu.fault()) return GpuTrouble{is_faulty ? fault : warning, silence->text()};
  if (is_faulty) return GpuTrouble{fault, gpu.text("availability.reason").value_or("faulty")};
  if (gpu.is_on("stuck")) return GpuTrouble{fault, "its job is stuck"};
  if (const auto logged = gpu.text("availability.warning")) return GpuTrouble{warning, *logged};
  const std::uint64_t causes = throttle::mask_of(gpu).value_or(0) & throttle::alarming;
  if (causes != 0) return GpuTrouble{warning, "throttled: " + throttle::describe(throttle::gravest_of(causes))};
  return std::nullopt;
}

/// Over the GPUs that report both. Without a whole, each counts as 100.
std::optional<std::pair<double, double>> sums_of(const Snapshot& machine, GpuKey part, std::optional<GpuKey> whole) {
  std::pair<double, double> sums;
  for (const Gpu& gpu : machine.gpus) {
    const Reading<double> its_whole = whole ? gpu.number(*whole) : 100.0;
    if (gpu.fault() || !gpu[part] || !its_whole) continue;
    sums.first += *gpu.number(part);
    sums.second += *its_whole;
  }
  return sums.second > 0 ? std::optional(sums) : std::nullopt;
}

std::string models_of(const Snapshot& machine) {
  Grouping<std::string, const Gpu*> by_name;
  for (const Gpu& gpu : machine.gpus) {
    if (gpu["name"]) by_name[short_gpu_name(gpu)].push_back(&gpu);
  }
  std::vector<std::string> names;
  for (const auto& [name, gpus] : by_name) names.push_back(name);
  return join(names, ", ");
}

std::vector<Line> cells_of(const HostRow& row, bool is_roomy) {
  const Snapshot& machine = *row.machine;
  Line marks;
  for (const Gpu& gpu : machine.gpus) marks.append(availability_mark(gpu));
  std::vector<Line> cells{marks};
  if (is_roomy) cells.push_back(Line(models_of(machine)).cut_to(longest_model));
  const auto add = [&](const std::optional<std::pair<double, double>>& sums, const auto& text_of, Tone tone) {
    cells.push_back(sums ? Line(text_of(sums->first, sums->second)) : Line("n/a", Tone::faint));
    if (is_roomy) cells.push_back(sums ? thin_bar(sums->first / sums->second, host_bar_columns, tone) : Line());
  };
  const auto percent = [](double part, double whole) { return formatted("{:3.0f}%", 100 * part / whole); };
  const auto gibibytes = [](double part, double whole) {
    return formatted("{:.0f}/{:.0f} GiB", part / gibibyte, whole / gibibyte);
  };
  add(sums_of(machine, "utilization.gpu", {}), percent, Tone::good);
  add(sums_of(machine, "memory.used", GpuKey("memory.total")), gibibytes, Tone::accent);
  Line users(users_of(row.gpus()));
  if (row.problem.width() > 0 && users.width() > 0)
    users = users.cut_to(is_roomy ? users.width() : longest_users_beside_a_problem).add("  ");
  cells.push_back(users.append(row.problem));
  return cells;
}

}  // namespace

HostRow HostRow::of(const std::string& host, const Snapshot& machine, const std::optional<std::string>& error) {
  if (error || machine.gpus.empty())
    return {host, nullptr, Trouble::unread, {error.value_or(why_no_gpus(machine)), Tone::bad}};
  std::map<GpuTrouble, std::vector<unsigned>> gpus_by_trouble;
  for (const Gpu& gpu : machine.gpus) {
    if (const auto found = trouble_of(gpu)) gpus_by_trouble[*found].push_back(static_cast<unsigned>(gpu.index()));
  }
  HostRow row{host, &machine};
  for (const auto& [found, gpus] : gpus_by_trouble) {
    row.trouble = std::min(row.trouble, found.first);
    row.problem.add(row.problem.width() > 0 ? "; " : "")
        .add(formatted("{}: {}", gpus_called(gpus), found.second),
             found.first == Trouble::fault ? Tone::bad : Tone::warning);
  }
  return row;
}

std::vector<const Gpu*> HostRow::gpus() const {
  std::vector<const Gpu*> all;
  if (machine == nullptr) return all;
  for (const Gpu& gpu : machine->gpus) all.push_back(&gpu);
  return all;
}

void put_problems_first(std::vector<HostRow>& rows) { std::ranges::stable_sort(rows, {}, &HostRow::trouble); }

Page host_table(const std::vector<HostRow>& rows, int columns) {
  const bool is_roomy = columns >= columns_for_a_roomy_row;
  Table table(is_roomy ? "lllrlrll" : "llrrl");
  const auto has_a_problem = [](const HostRow& row) { return row.trouble != HostRow::Trouble::none; };
  const std::string last = std::ranges::any_of(rows, has_a_problem) ? "Users and problems" : "Users";
  table.add_headings(is_roomy ? std::vector<std::string>{"Host", "GPUs", "Model", "Util", "", "Memory", "", last}
                              : std::vector<std::string>{"Host", "GPUs", "Util", "Memory", last});
  for (const HostRow& row : rows) {
    std::vector<Line> cells = row.machine != nullptr ? cells_of(row, is_roomy) : std::vector{row.problem};
    cells.insert(cells.begin(), Line(row.host, Tone::title).cut_to(std::max(columns / 4, 4)));
    table.add_open_row(std::move(cells));
  }
  return cut_to(table.lines(), columns);
}

}  // namespace gpufacts
