#include "track/line_watch.hpp"

#include <utility>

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
  const ProcessEnd& ending = endings_.at(pid);
  const std::optional<int> code = ending.exit.exit_code();
  if (!code || !catalog::fault_of(*code)) return;
  const std::optional<SeenLine> line = working_line_of(*process.stacks);
  first_crash_ = Crash{.pid = pid,
                       .rank = process.identity.rank,
                       .exit_code = *code,
                       .last_line = line ? std::optional(line->place) : std::nullopt,
                       .outlived_rank = ending.outlived_rank};
}

void LineWatch::note_survivors(const ProcessEnd& ended) {
  if (ended.exit.exit_code() == 0) return;
  for (auto& [pid, other] : endings_) {
    if (!other.outlived_rank && other.identity.job == ended.identity.job && other.identity.rank != ended.identity.rank)
      other.outlived_rank = ended.identity.rank;
  }
}

void LineWatch::follow(const job::Ranks& ranks, const ProcessTree::Members& members, const job::JobWatch& job) {
  for (const auto& [pid, identity] : ranks) {
    if (!endings_.contains(pid)) endings_.emplace(pid, ProcessEnd{ExitWatch(pid), identity});
    endings_.at(pid).identity = identity;
  }
  for (const auto& [pid, process] : job.processes()) {
    if (!ranks.contains(pid)) note_if_crashed(pid, process);
  }
  for (const auto& [pid, process] : job.processes()) {
    if (ranks.contains(pid)) continue;
    // One that lives on has only stopped counting as a rank.
    if (!members.contains(pid) || members.at(pid).has_exited) note_survivors(endings_.at(pid));
    endings_.erase(pid);
  }
  // A command that has outlived that process from one call to the next did not die with it.
  const bool is_outlived = !ranks.empty() && !ranks.contains(last_pid_);
  if (std::exchange(is_outlived_, is_outlived) && is_outlived) last_line_.reset();
}

void LineWatch::pause_until(Deadline deadline, const job::JobWatch& job) {
  std::vector<ExitWatch*> watches;
  for (auto& [pid, ending] : endings_) watches.push_back(&ending.exit);
  for (const std::int64_t pid : ExitWatch::attend(watches, deadline)) {
    if (job.processes().contains(pid)) note_if_crashed(pid, job.processes().at(pid));
    note_survivors(endings_.at(pid));
  }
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
