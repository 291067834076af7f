#include "analysis/run_comparison.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "analysis/profile_rows.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

/// Two runs of one program differ by up to this much.
constexpr double usual_noise = 0.02;
/// A fix may add or remove kernels, but a count that changes by more than this factor may mean another period.
constexpr double largest_change_of_kernels = 3;

std::vector<const RunGpu*> gpus_that_count(const Run& run) {
  std::vector<const RunGpu*> gpus;
  for (const RunGpu& gpu : run.gpus) {
    if (!gpu.left_out) gpus.push_back(&gpu);
  }
  return gpus;
}

/// Missing unless each GPU has the figure, since a part must not pass for the whole.
Reading<double> sum_of(const std::vector<const RunGpu*>& gpus, const auto& figure_of) {
  Reading<double> sum = gpus.empty() ? Reading<double>(Reason::no_data) : 0.0;
  for (const RunGpu* gpu : gpus) sum = combine(sum, Reading<double>(figure_of(*gpu)), std::plus());
  return sum;
}

struct RunTotals {
  Reading<double> step_seconds{};
  Reading<double> step_energy{};
  Reading<double> step_kernels{};
  Reading<double> duration{};
  Reading<double> working_seconds{};
  // Sums over the GPUs that count.
  Reading<double> energy{};
  Reading<double> power{};
  Reading<double> peak_memory{};
  // Their means in percent.
  Reading<double> sm_activity{};
  Reading<double> tensor_activity{};
};

RunTotals totals_of(const Run& run) {
  const std::vector<const RunGpu*> gpus = gpus_that_count(run);
  std::vector<const RunGpu*> working = gpus;
  std::erase_if(working, [](const RunGpu* gpu) { return !gpu->working; });
  const auto mean_of = [&](const auto& figure_of) {
    return sum_of(working, figure_of).map([&](double sum) { return sum / static_cast<double>(working.size()); });
  };
  const auto level = [](const RunGpu& gpu, const Reading<Integral>& sum) {
    return sum.map([&](const Integral& measured) { return mean_over(measured, gpu.working->seconds(), Unit::number); });
  };
  const auto activity = [&](GpuKey key) {
    return mean_of([&](const RunGpu& gpu) { return level(gpu, gpu.recording.integral(*gpu.working, key)); });
  };
  const Reading<Step> step = run.profile ? run.profile->step : Reading<Step>();
  return {
      .step_seconds = step.map(&Step::seconds),
      .step_energy = step.map(&Step::energy),
      .step_kernels = step.map([](const Step& found) { return static_cast<double>(found.kernels); }),
      .duration = run.duration,
      .working_seconds = mean_of([](const RunGpu& gpu) { return gpu.working->seconds(); }),
      .energy = sum_of(gpus, [](const RunGpu& gpu) { return gpu.recording.energy.map(&Energy::joules); }),
      .power = sum_of(working, [&](const RunGpu& gpu) { return level(gpu, gpu.recording.energy_in(*gpu.working)); }),
      .peak_memory = sum_of(gpus, [](const RunGpu& gpu) { return gpu.recording.peak_memory(); }),
      .sm_activity = activity("activity.sm"),
      .tensor_activity = activity("activity.tensor")};
}

/// One of the two runs.
struct Side {
  const Run& run;
  RunTotals totals = totals_of(run);
  Phase rows = mean_rows(run);
};

struct Figure {
  std::string_view key;
  std::string_view label;
  Unit unit;
  Reading<double> RunTotals::*member;
};

constexpr auto compared_figures = std::to_array<Figure>({
    {"step.seconds", "Step", Unit::seconds, &RunTotals::step_seconds},
    {"step.energy", "Energy per step", Unit::joules, &RunTotals::step_energy},
    {"step.kernels", "Kernels per step", Unit::number, &RunTotals::step_kernels},
    {"duration", "Duration", Unit::seconds, &RunTotals::duration},
    {"energy", "Energy", Unit::joules, &RunTotals::energy},
    {"memory.peak", "Peak memory", Unit::bytes, &RunTotals::peak_memory},
    {"working.seconds", "Working span", Unit::seconds, &RunTotals::working_seconds},
    {"working.power.mean", "Power", Unit::watts, &RunTotals::power},
    {"working.activity.sm", "SM activity", Unit::percent, &RunTotals::sm_activity},
    {"working.activity.tensor", "Tensor activity", Unit::percent, &RunTotals::tensor_activity},
});

/// Sums the times of both runs under their keys.
class Changes {
 public:
  void add(const TimeChange& row, const std::string& key, double TimeChange::*side, double time) {
    TimeChange& sum = by_key_[{row.group, key}];
    // The later run's line is the one to look at.
    const TimeChange earlier = std::exchange(sum, row);
    sum.before = earlier.before;
    sum.after = earlier.after;
    sum.*side += time;
  }

  [[nodiscard]] std::vector<TimeChange> largest_first() const {
    std::vector<TimeChange> rows;
    for (const auto& [key, row] : by_key_) rows.push_back(row);
    std::ranges::stable_sort(rows, std::greater(),
                             [](const TimeChange& row) { return std::abs(row.after - row.before); });
    return rows;
  }

 private:
  std::map<std::pair<std::string, std::string>, TimeChange> by_key_;
};

/// An edit moves lines, and a copy of the project moves files, so a line is known by its text.
std::string key_of(const Place& place) { return place.source.empty() ? place.short_name() : place.source; }

void compare_times(RunComparison& comparison, const Side& before, const Side& after) {
  Changes classes;
  Changes causes;
  Changes kernels;
  Changes lines;
  for (const auto& [side, time] : {std::pair(&before, &TimeChange::before), std::pair(&after, &TimeChange::after)}) {
    const double whole = comparison.is_per_step ? *side->totals.step_seconds : 1;
    for (const IdleUse& idle : side->rows.idle) {
      const std::string cause(id_of(idle.cause));
      const Place& place = idle.place;
      causes.add({.group = cause, .name = ""}, "", time, whole * idle.share);
      if (place.file.empty()) continue;
      lines.add({.group = cause, .name = place.source, .file = place.file, .line = place.line}, key_of(place), time,
                whole * idle.share);
    }
    const double busy = whole * (1 - side->rows.idle_share());
    for (const KernelUse& kernel : side->rows.kernels) {
      const std::string kernel_class(id_of(kernel.kind.kernel_class));
      classes.add({.group = kernel_class, .name = ""}, "", time, busy * kernel.share);
      kernels.add({.group = kernel_class, .name = kernel.kind.name}, kernel.kind.name, time, busy * kernel.share);
    }
  }
  comparison.classes = classes.largest_first();
  comparison.causes = causes.largest_first();
  comparison.kernels = kernels.largest_first();
  comparison.lines = lines.largest_first();
}

std::vector<std::string> only_in(const Run& one, const Run& other) {
  // `run` and `profile` name one cause differently.
  if (one.profile.has_value() != other.profile.has_value()) return {};
  std::vector<std::string> ids;
  for (const Finding& finding : one.findings) {
    const std::string id(id_of(finding.id));
    const bool is_in_both = std::ranges::count(other.findings, finding.id, &Finding::id) > 0;
    if (!is_in_both && std::ranges::count(ids, id) == 0) ids.push_back(id);
  }
  return ids;
}

bool are_alike(const Reading<double>& one, const Reading<double>& other) {
  return !one || !other || std::abs(*one - *other) <= usual_noise * std::max(*one, *other);
}

std::vector<std::string> gpu_names(const Run& run) {
  std::vector<std::string> names;
  for (const RunGpu* gpu : gpus_that_count(run)) names.push_back(gpu->recording.gpu.text("name").value_or(""));
  return names;
}

std::vector<std::string> notes_on(const Side& before, const Side& after, bool is_per_step) {
  std::vector<std::string> notes;
  if (before.run.exit_code != after.run.exit_code && before.run.exit_code && after.run.exit_code) {
    notes.push_back(formatted("The first ended with exit code {}, and the second with {}.", *before.run.exit_code,
                              *after.run.exit_code));
  }
  if (gpu_names(before.run) != gpu_names(after.run))
    notes.emplace_back("The two ran on different GPUs, or on different numbers of them.");
  if (before.rows.kernels.empty() || after.rows.kernels.empty()) {
    notes.emplace_back("Steps, kernels and lines can be compared only between two results of `gpufacts profile`.");
  } else if (!is_per_step) {
    notes.emplace_back("No step was found in at least one of the runs, so times are shares of the working span.");
  } else if (const auto [fewer, more] = std::minmax(*before.totals.step_kernels, *after.totals.step_kernels);
             more > largest_change_of_kernels * fewer) {
    notes.emplace_back(
        "The steps have very different numbers of kernels. Check that a step means the same work in both runs.");
  }
  return notes;
}

}  // namespace

RunComparison compare_runs(const Run& first, const Run& second) {
  const Side before{.run = first};
  const Side after{.run = second};
  RunComparison comparison{.is_per_step = before.totals.step_seconds && after.totals.step_seconds,
                           .findings_gone = only_in(first, second),
                           .findings_new = only_in(second, first)};
  for (const auto& [key, label, unit, member] : compared_figures) {
    FigureChange change{.key = key, .label = label, .unit = unit, .before = {}, .after = {}};
    if (before.totals.*member) change.before = *(before.totals.*member);
    if (after.totals.*member) change.after = *(after.totals.*member);
    if (change.before || change.after) comparison.figures.push_back(change);
  }
  if (!before.rows.kernels.empty() && !after.rows.kernels.empty()) compare_times(comparison, before, after);
  comparison.notes = notes_on(before, after, comparison.is_per_step);
  const auto is_alike = [&](Reading<double> RunTotals::*member) {
    return are_alike(before.totals.*member, after.totals.*member);
  };
  comparison.is_equal = comparison.is_per_step ? is_alike(&RunTotals::step_seconds) && is_alike(&RunTotals::step_energy)
                                               : is_alike(&RunTotals::duration) && is_alike(&RunTotals::energy);
  comparison.is_equal &= first.exit_code == second.exit_code;
  return comparison;
}

}  // namespace gpufacts
