#include "analysis/run_comparison.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

/// Two runs of one program differ by up to this much.
constexpr double usual_noise = 0.02;
/// A fix may add or remove kernels, but a count that changes by more than this factor may mean another period.
constexpr double largest_change_of_kernels = 3;

struct Figure {
  std::string_view key;
  std::string_view label;
  Unit unit;
  std::optional<double> SavedRun::*member;
};

constexpr auto compared_figures = std::to_array<Figure>({
    {"step.seconds", "Step", Unit::seconds, &SavedRun::step_seconds},
    {"step.energy", "Energy per step", Unit::joules, &SavedRun::step_energy},
    {"step.kernels", "Kernels per step", Unit::number, &SavedRun::step_kernels},
    {"duration", "Duration", Unit::seconds, &SavedRun::duration},
    {"energy", "Energy", Unit::joules, &SavedRun::energy},
    {"memory.peak", "Peak memory", Unit::bytes, &SavedRun::peak_memory},
    {"working.seconds", "Working span", Unit::seconds, &SavedRun::working_seconds},
    {"working.power.mean", "Power", Unit::watts, &SavedRun::power},
    {"working.activity.sm", "SM activity", Unit::percent, &SavedRun::sm_activity},
    {"working.activity.tensor", "Tensor activity", Unit::percent, &SavedRun::tensor_activity},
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
std::string key_of(const SavedRun::Idle& idle) {
  return idle.source.empty() ? formatted("{}:{}", base_name(idle.file), idle.line) : idle.source;
}

void compare_times(RunComparison& comparison, const SavedRun& before, const SavedRun& after) {
  Changes classes;
  Changes causes;
  Changes kernels;
  Changes lines;
  for (const auto& [run, side] : {std::pair(&before, &TimeChange::before), std::pair(&after, &TimeChange::after)}) {
    const double whole = comparison.is_per_step ? *run->step_seconds : 1;
    double busy = 1;
    for (const SavedRun::Idle& idle : run->idle) {
      busy -= idle.share;
      causes.add({.group = idle.cause, .name = ""}, "", side, whole * idle.share);
      if (idle.file.empty()) continue;
      lines.add({.group = idle.cause, .name = idle.source, .file = idle.file, .line = idle.line}, key_of(idle), side,
                whole * idle.share);
    }
    for (const SavedRun::Kernel& kernel : run->kernels) {
      const double time = whole * std::max(busy, 0.0) * kernel.share;
      classes.add({.group = kernel.kernel_class, .name = ""}, "", side, time);
      kernels.add({.group = kernel.kernel_class, .name = kernel.name}, kernel.name, side, time);
    }
  }
  comparison.classes = classes.largest_first();
  comparison.causes = causes.largest_first();
  comparison.kernels = kernels.largest_first();
  comparison.lines = lines.largest_first();
}

std::vector<std::string> only_in(const SavedRun& one, const SavedRun& other) {
  // `run` and `profile` name one cause differently.
  if (one.is_profile != other.is_profile) return {};
  std::vector<std::string> ids = one.finding_ids;
  std::erase_if(ids, [&](const std::string& id) { return std::ranges::count(other.finding_ids, id) > 0; });
  return ids;
}

bool are_alike(std::optional<double> one, std::optional<double> other) {
  return !one || !other || std::abs(*one - *other) <= usual_noise * std::max(*one, *other);
}

std::vector<std::string> notes_on(const SavedRun& before, const SavedRun& after, bool is_per_step) {
  std::vector<std::string> notes;
  if (before.exit_code != after.exit_code && before.exit_code && after.exit_code) {
    notes.push_back(formatted("The first ended with exit code {:g}, and the second with {:g}.", *before.exit_code,
                              *after.exit_code));
  }
  if (before.gpu_names != after.gpu_names)
    notes.emplace_back("The two ran on different GPUs, or on different numbers of them.");
  if (before.kernels.empty() || after.kernels.empty()) {
    notes.emplace_back("Steps, kernels and lines can be compared only between two results of `gpufacts profile`.");
  } else if (!is_per_step) {
    notes.emplace_back("No step was found in at least one of the runs, so times are shares of the working span.");
  } else if (before.step_kernels && after.step_kernels &&
             std::max(*before.step_kernels, *after.step_kernels) >
                 largest_change_of_kernels * std::min(*before.step_kernels, *after.step_kernels)) {
    notes.emplace_back(
        "The steps have very different numbers of kernels. Check that a step means the same work in both runs.");
  }
  return notes;
}

}  // namespace

RunComparison compare_runs(const SavedRun& before, const SavedRun& after) {
  RunComparison comparison{.is_per_step = before.step_seconds && after.step_seconds,
                           .findings_gone = only_in(before, after),
                           .findings_new = only_in(after, before)};
  for (const auto& [key, label, unit, member] : compared_figures) {
    if (before.*member || after.*member)
      comparison.figures.push_back({key, label, unit, before.*member, after.*member});
  }
  if (!before.kernels.empty() && !after.kernels.empty()) compare_times(comparison, before, after);
  comparison.notes = notes_on(before, after, comparison.is_per_step);
  comparison.is_equal =
      comparison.is_per_step
          ? are_alike(before.step_seconds, after.step_seconds) && are_alike(before.step_energy, after.step_energy)
          : are_alike(before.duration, after.duration) && are_alike(before.energy, after.energy);
  comparison.is_equal &= before.exit_code == after.exit_code;
  return comparison;
}

}  // namespace gpufacts
