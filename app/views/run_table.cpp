#include "views/run_table.hpp"

#include "base/format.hpp"
#include "base/grouping.hpp"
#include "base/text.hpp"
#include "terminal/table.hpp"
#include "views/parts.hpp"

namespace gpufacts {
namespace {

std::string joules_text(double joules) { return display(joules, Unit::joules); }
std::string bytes_text(double bytes) { return formatted("{:.1f} GiB", bytes / gibibyte); }

class RunTable {
 public:
  RunTable() { table_.add_headings({"GPU", "Energy", "Memory", "Power", "Util", "SM", "Tensor", "DRAM", "Throttled"}); }

  void add(const RunGpu& gpu) {
    const Recording& recording = gpu.recording;
    const std::int64_t index = recording.gpu.index();
    const Line title(std::to_string(index), Tone::accent);
    if (const auto fault = recording.gpu.fault(); fault && !recording.energy) {
      is_total_partial_ = true;
      return table_.add_open_row({title, {fault->text(), Tone::bad}});
    }
    const Interval span = gpu.working.value_or(recording.whole());
    const auto mean_cell = [&](const Reading<Integral>& sum, std::string_view what, Unit unit, double factor = 1) {
      const auto shown = [&](const Integral& measured) {
        return marked(display(factor * *measured.mean(), unit), measured.coverage_of(span.seconds()) < whole_coverage);
      };
      return notes_.cell(sum.map(shown), what, index);
    };
    const auto share_cell = [&](GpuKey key, std::string_view what) {
      return mean_cell(recording.integral(span, key), what, Unit::percent);
    };
    const bool lacks_energy =
        !recording.energy || recording.energy->unmeasured_seconds > (1 - whole_coverage) * recording.whole().seconds();
    const auto energy_text = [&](const Energy& energy) { return marked(joules_text(energy.joules), lacks_energy); };
    table_.add_row({title, notes_.cell(recording.energy.map(energy_text), "energy", index),
                    notes_.cell(recording.peak_memory().map(bytes_text), "memory", index),
                    mean_cell(recording.energy_in(span), "power", Unit::watts),
                    share_cell("utilization.gpu", "utilisation"), share_cell("activity.sm", "SM activity"),
                    share_cell("activity.tensor", "tensor activity"), share_cell("activity.memory", "memory activity"),
                    mean_cell(recording.throttled(span, &Sums::throttled), "throttling", Unit::percent, 100)});

    if (gpu.working) {
      gpus_by_span_[formatted("from {:.1f} s to {:.1f} s", span.start, span.end)].push_back(recording.gpu.id().index);
    }
    is_total_partial_ |= lacks_energy;
    if (recording.energy) joules_ = joules_.value_or(0) + recording.energy->joules;
    if (const auto peak = recording.peak_memory()) bytes_ = bytes_.value_or(0) + *peak;
  }

  Page lines(int columns) && {
    const auto total = [&](const std::optional<double>& sum, const auto& text_of, bool is_partial) {
      return sum ? Line(marked(text_of(*sum), is_partial), Tone::title) : Line("n/a", Tone::faint);
    };
    table_.add_row(
        {{"Total", Tone::title}, total(joules_, joules_text, is_total_partial_), total(bytes_, bytes_text, false)});
    Page page = cut_to(table_.lines(), columns);
    std::vector<std::string> spans;
    for (const auto& [span, gpus] : gpus_by_span_) spans.push_back(formatted("{} {}", gpus_called(gpus), span));
    if (!spans.empty()) {
      append(page,
             wrapped({},
                     formatted("Energy and peak memory cover the whole run. The other figures and the findings cover "
                               "the working span: {}.",
                               join(spans, "; ")),
                     columns, Tone::faint));
    }
    if (has_marks_)
      append(page, wrapped({"*  ", Tone::faint}, "measured for only part of the time", columns, Tone::faint));
    append(page, notes_.lines(columns));
    return page;
  }

 private:
  std::string marked(const std::string& figure, bool is_partial) {
    has_marks_ |= is_partial;
    return is_partial ? "*" + figure : figure;
  }

  Table table_{"lrrrrrrrr"};
  Footnotes notes_;
  Grouping<std::string, unsigned> gpus_by_span_;
  bool has_marks_ = false;
  std::optional<double> joules_;
  std::optional<double> bytes_;
  bool is_total_partial_ = false;
};

}  // namespace

Page run_table(const std::vector<const RunGpu*>& gpus, int columns) {
  Grouping<std::string, unsigned> gpus_by_name;
  RunTable table;
  for (const RunGpu* gpu : gpus) {
    gpus_by_name[gpu_name(gpu->recording.gpu)].push_back(gpu->recording.gpu.id().index);
    table.add(*gpu);
  }
  Page page;
  for (const auto& [name, indices] : gpus_by_name) {
    append(page, wrapped({}, formatted("{}: {}", gpus_called(indices), name), columns, Tone::label));
  }
  append(page, std::move(table).lines(columns));
  return page;
}

}  // namespace gpufacts
