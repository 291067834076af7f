#include "analysis/findings/rules.hpp"

#include "base/format.hpp"

namespace gpufacts::findings {
namespace {

/// Servers and JAX take up to 90% at their start, and may then fail for any reason.
constexpr double full_share = 0.95;
/// A program that fails takes a moment to print why and to give its memory back.
constexpr double last_seconds = 5;
/// Growth that would have filled the memory this soon may have done so between two samples.
constexpr double moment_seconds = 0.5;

/// Growth is steady if it shows in each of these parts of the span, by at least this share of its mean.
constexpr int parts = 4;
constexpr double least_part_of_growth = 0.3;
constexpr std::size_t least_intervals = 6;
/// Of all memory. Allocators' caches settle within less.
constexpr double least_growth_share = 0.02;
/// Growth comes first if the memory lasts for fewer runs of this length, or for under an hour.
constexpr double urgent_multiple = 10;
constexpr double urgent_seconds = 3600;

constexpr std::string_view leak_advice =
    "Something keeps memory from each step, such as a list of losses or outputs. In PyTorch, call `.item()` or "
    "`.detach()` on what you keep, and evaluate under `torch.no_grad()`.";

struct Growth {
  double bytes_per_second;
  TimeSpan span;
  double last_bytes;
};

std::optional<Growth> growth_in(const WorkingSpan& work, double total) {
  std::vector<const Interval*> intervals;
  for (const Interval& interval : work.recording().intervals) {
    const bool is_inside = interval.start >= work.span().start && interval.end <= work.span().end;
    if (is_inside && interval.peak_memory) intervals.push_back(&interval);
  }
  // The span's last interval may have seen the program give its memory back.
  while (intervals.size() > 1 && *intervals.back()->peak_memory < *intervals[intervals.size() - 2]->peak_memory / 2) {
    intervals.pop_back();
  }
  if (intervals.size() < least_intervals) return std::nullopt;

  // By the highest level so far, since an allocator's use swings within each step.
  std::array<double, parts + 1> highest{*intervals.front()->peak_memory};
  for (std::size_t i = 1; i < intervals.size(); ++i) {
    const std::size_t part = 1 + (i - 1) * parts / (intervals.size() - 1);
    highest.at(part) = std::max({highest.at(part), highest.at(part - 1), *intervals[i]->peak_memory});
  }
  const double grown = highest.back() - highest.front();
  if (grown < least_growth_share * total) return std::nullopt;
  for (std::size_t part = 1; part <= parts; ++part) {
    if (highest.at(part) - highest.at(part - 1) < least_part_of_growth * grown / parts) return std::nullopt;
  }
  const TimeSpan span{intervals.front()->end, intervals.back()->end};
  return Growth{.bytes_per_second = grown / span.seconds(), .span = span, .last_bytes = highest.back()};
}

std::string time_left_text(double seconds) {
  constexpr double minute = 60;
  constexpr double hour = 3600;
  if (seconds < 2 * minute) return formatted("{:.0f} s", std::max(seconds, 1.0));
  return seconds < 2 * hour ? formatted("{:.0f} minutes", seconds / minute) : formatted("{:.0f} hours", seconds / hour);
}

/// A command that a user or a scheduler stopped has not failed.
bool has_failed(const Run& run) {
  constexpr std::array stopped{0, 128 + 1, 128 + 2, 128 + 15};
  return run.exit_code && std::ranges::count(stopped, *run.exit_code) == 0;
}

/// The interval with the most memory in use, among those at the end of the work and after.
const Interval* fullest_at_the_end(const Case& subject) {
  const double from = (subject.work.has_work() ? subject.work.span().end : subject.run.duration) - last_seconds;
  const Interval* fullest = nullptr;
  for (const Interval& interval : subject.work.recording().intervals) {
    if (interval.end < from || !interval.peak_memory) continue;
    if (fullest == nullptr || interval.peak_memory > fullest->peak_memory) fullest = &interval;
  }
  return fullest;
}

}  // namespace

std::optional<Finding> memory(const Case& subject) {
  const Reading<double> total = subject.work.recording().gpu.number("memory.total");
  const Interval* fullest = fullest_at_the_end(subject);
  if (!total || fullest == nullptr) return {};
  const std::optional<Growth> growth = subject.work.has_work() ? growth_in(subject.work, *total) : std::nullopt;
  const double peak = *fullest->peak_memory;
  const double soon = peak + (growth ? growth->bytes_per_second * moment_seconds : 0);

  if (has_failed(subject.run) && soon >= full_share * *total) {
    Finding finding{
        .id = FindingId::memory_full,
        .kind = Finding::Kind::failure,
        .evidence =
            formatted("Memory full: the command failed with {} of {} in use.", size_text(peak), size_text(*total)),
        .advice =
            "If its error was \"out of memory\", use a smaller batch, activation checkpointing or a smaller data type.",
        .times = {{fullest->start, fullest->end}}};
    if (growth) {
      finding.evidence += formatted(" It had grown steadily, by {} a second.", size_text(growth->bytes_per_second));
      finding.advice = leak_advice;
    }
    const Recording& recording = subject.work.recording();
    const bool had_company = std::ranges::any_of(recording.processes.value_or({}), &SeenProcess::was_there_before);
    if (had_company && recording.intervals.front().peak_memory > *total / 2) {
      finding.advice = "Most of the memory was in use before the command began. Run `gpufacts` to see who is using it.";
    }
    return finding;
  }
  if (!growth) return {};
  const double seconds_left = std::max(0.0, *total - growth->last_bytes) / growth->bytes_per_second;
  const bool is_urgent = seconds_left < std::max(urgent_seconds, urgent_multiple * growth->span.seconds());
  return Finding{
      .id = FindingId::memory_growth,
      .kind = is_urgent ? Finding::Kind::failure : Finding::Kind::remark,
      .evidence = formatted(
          "Memory is growing: it rose steadily by {} a second, to {} of {}. At that rate it will be full in {}.",
          size_text(growth->bytes_per_second), size_text(growth->last_bytes), size_text(*total),
          time_left_text(seconds_left)),
      .advice = std::string(leak_advice),
      .times = {growth->span}};
}

}  // namespace gpufacts::findings
