#include "track/line_watch.hpp"

#include <utility>

namespace gpufacts::track {

void LineWatch::follow(const job::Ranks& ranks) {
  // A command that has outlived that process from one call to the next did not die with it.
  const bool is_outlived = !ranks.empty() && !ranks.contains(last_pid_);
  if (std::exchange(is_outlived_, is_outlived) && is_outlived) last_line_.reset();
}

void LineWatch::look(const job::JobWatch& job) {
  std::optional<std::pair<bool, double>> best;
  for (const auto& [pid, process] : job.processes()) {
    if (!process.stacks) continue;
    const std::vector<StackFrame>& frames = process.stacks->stacks().frames;
    for (const job::StackWatch::SeenThread& thread : process.stacks->threads()) {
      const std::pair merit(!frames[thread.stack].function.starts_with("threading."), thread.movement);
      if (thread.own_frame == 0 || merit <= best) continue;
      best = merit;
      last_pid_ = pid;
      last_line_ = Place{frames[thread.own_frame].line};
    }
  }
}

}  // namespace gpufacts::track
