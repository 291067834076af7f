#include "track/line_watch.hpp"

#include <utility>

#include "base/exit_codes.hpp"
#include "catalog/faults.hpp"

namespace gpufacts::track {
namespace {

struct SeenLine {
  /// Whether its thread is no helper of `threading`'s, and how much its stack has changed of late.
  std::pair<bool, double> merit;
  Place place;
};

std::optional<SeenLine> working_line_of(const job::StackWatch& watch) {
  std::optional<SeenLine> best;
  const std::vector<StackFrame>& frames = watch.stacks().frames;
  for (const job::StackWatch::SeenThread& thread : watch.threads()) {
    const std::pair merit(!frames[thread.stack].function.starts_with("threading."), thread.movement);
    if (thread.own_frame != 0 && (!best || merit > best->merit)) best = {merit, Place{frames[thread.own_frame].line}};
  }
  return best;
}

}  // namespace

void LineWatch::note_if_crashed(std::int64_t pid, const job::JobWatch::Process& process) {
  if (first_crash_ || !process.stacks) return;
  const std::optional<int> signal = ProcessTree::fatal_signal_of(pid);
  if (!signal || !catalog::fault_of(exit_code_of_signal(*signal))) return;
  const std::optional<SeenLine> line = working_line_of(*process.stacks);
  first_crash_ = Crash{.pid = pid,
                       .rank = process.identity.rank,
                       .exit_code = exit_code_of_signal(*signal),
                       .last_line = line ? std::optional(line->place) : std::nullopt};
}

void LineWatch::follow(const job::Ranks& ranks, const job::JobWatch& job) {
  for (const auto& [pid, process] : job.processes()) {
    if (!ranks.contains(pid)) note_if_crashed(pid, process);
  }
  // A command that has outlived that process from one call to the next did not die with it.
  const bool is_outlived = !ranks.empty() && !ranks.contains(last_pid_);
  if (std::exchange(is_outlived_, is_outlived) && is_outlived) last_line_.reset();
}

void LineWatch::look(const job::JobWatch& job) {
  std::optional<std::pair<bool, double>> best;
  for (const auto& [pid, process] : job.processes()) {
    if (!process.stacks) continue;
    const std::optional<SeenLine> line = working_line_of(*process.stacks);
    if (line && line->merit > best) {
      best = line->merit;
      last_pid_ = pid;
      last_line_ = line->place;
    }
    if (process.stacks->has_ended()) note_if_crashed(pid, process);
  }
}

}  // namespace gpufacts::track
