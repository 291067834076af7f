#include "views/job_gpus.hpp"

#include "base/format.hpp"
#include "base/grouping.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "terminal/table.hpp"
#include "views/parts.hpp"
#include "views/run_notes.hpp"

namespace gpufacts {
namespace {

struct GpuColumn {
  const char* heading;
  Unit unit;
  bool adds_up;
};
constexpr auto gpu_columns = std::to_array<GpuColumn>({{"Energy", Unit::joules, true},
                                                       {"Memory", Unit::bytes, true},
                                                       {"Power", Unit::watts, false},
                                                       {"Util", Unit::percent, false},
                                                       {"SM", Unit::percent, false},
                                                       {"Tensor", Unit::percent, false},
                                                       {"DRAM", Unit::percent, false},
                                                       {"Throttled", Unit::percent, false}});

/// In the order of the columns.
std::array<Reading<double>, gpu_columns.size()> figures_in_columns(const RunGpu& gpu) {
  const Recording& recording = gpu.recording;
  const Interval span = gpu.working.value_or(recording.whole());
  const auto mean = [](const Integral& sum) { return *sum.mean(); };
  const auto mean_of = [&](GpuKey key) { return recording.integral(span, key).map(mean); };
  return {recording.energy.map(&Energy::joules),
          recording.peak_memory(),
          recording.energy_in(span).map(mean),
          mean_of("utilization.gpu"),
          mean_of("activity.sm"),
          mean_of("activity.tensor"),
          mean_of("activity.memory"),
          recording.throttled(span, &Sums::throttled).map([&](const Integral& sum) { return 100 * mean(sum); })};
}

std::string cell_of(double figure, Unit unit) {
  return unit == Unit::bytes ? size_text(figure) : display(figure, unit);
}

/// "1024 GPUs: NVIDIA H200"
std::string count_and_models(const std::vector<const RunGpu*>& gpus) {
  Grouping<std::string, const RunGpu*> by_name;
  for (const RunGpu* gpu : gpus) by_name[gpu_name(gpu->recording.gpu)].push_back(gpu);
  std::vector<std::string> models;
  for (const auto& [name, alike] : by_name) {
    models.push_back(alike.size() == gpus.size() ? name : formatted("{} {}", alike.size(), name));
  }
  return formatted("{}: {}", counted(gpus.size(), "GPU"), join(models, ", "));
}

std::string note_on_faults(const std::vector<const RunGpu*>& gpus) {
  std::vector<const RunGpu*> faulty;
  std::ranges::copy_if(gpus, std::back_inserter(faulty),
                       [](const RunGpu* gpu) { return gpu->recording.gpu.fault().has_value(); });
  if (faulty.empty()) return "";
  return formatted("{}: {} at the end{}.", gpu_with_its_host(*faulty[0]), faulty[0]->recording.gpu.fault()->text(),
                   faulty.size() > 1 ? formatted("; {} more failed too", faulty.size() - 1) : "");
}

}  // namespace

TextTable table_of_all_gpus(const std::vector<const RunGpu*>& gpus) {
  TextTable table{.title = "All GPUs", .alignments = "rlrlrrrrrrrr", .headings = {"GPU", "Host", "There", "State"}};
  for (const GpuColumn& column : gpu_columns) table.headings.emplace_back(column.heading);
  for (const RunGpu* gpu : gpus) {
    const std::int64_t index = gpu->recording.gpu.index();
    std::vector<std::string> row{std::to_string(index), gpu->host, std::to_string(gpu->index_on_host.value_or(index)),
                                 value_or_reason(gpu->recording.gpu.text("state"))};
    const auto figures = figures_in_columns(*gpu);
    for (std::size_t i = 0; i < figures.size(); ++i) {
      row.push_back(
          value_or_reason(figures.at(i).map([&](double one) { return cell_of(one, gpu_columns.at(i).unit); })));
    }
    table.rows.push_back(std::move(row));
  }
  return table;
}

TextTable spread_of_gpus(const std::vector<const RunGpu*>& gpus) {
  std::array<std::vector<double>, gpu_columns.size()> values;
  for (const RunGpu* gpu : gpus) {
    const auto figures = figures_in_columns(*gpu);
    for (std::size_t i = 0; i < figures.size(); ++i) {
      if (figures.at(i)) values.at(i).push_back(*figures.at(i));
    }
  }
  TextTable table{.title = count_and_models(gpus),
                  .alignments = "lrrrrrrrr",
                  .headings = {""},
                  .rows = {{"Lowest"}, {"Median"}, {"Highest"}, {"Total"}}};
  for (std::size_t i = 0; i < values.size(); ++i) {
    const GpuColumn& column = gpu_columns.at(i);
    const std::vector<double>& known = values.at(i);
    table.headings.emplace_back(column.heading);
    std::array<std::string, 4> cells{"n/a", "n/a", "n/a", "n/a"};
    if (!known.empty()) {
      const std::string of_some = known.size() < gpus.size() ? formatted(" of {}", known.size()) : "";
      cells = {cell_of(std::ranges::min(known), column.unit), cell_of(*median(known), column.unit),
               cell_of(std::ranges::max(known), column.unit),
               cell_of(std::accumulate(known.begin(), known.end(), 0.0), column.unit) + of_some};
    }
    if (!column.adds_up) cells.back().clear();
    for (std::size_t row = 0; row < cells.size(); ++row) table.rows[row].push_back(cells.at(row));
  }
  return table;
}

Page spread_lines(const std::vector<const RunGpu*>& gpus, int columns) {
  const TextTable texts = spread_of_gpus(gpus);
  Table table(texts.alignments);
  table.add_headings(texts.headings);
  for (std::vector<std::string> row : texts.rows) {
    std::erase(row, "");
    table.add_row({row.begin(), row.end()});
  }
  Page page{Line(texts.title, Tone::label).cut_to(columns)};
  append(page, cut_to(table.lines(), columns));
  if (const std::string faults = note_on_faults(gpus); !faults.empty()) {
    append(page, wrapped({}, faults, columns, Tone::bad));
  }
  return page;
}

}  // namespace gpufacts
