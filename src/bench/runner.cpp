#include "bench/runner.hpp"

#include <algorithm>
#include <optional>

#include "base/cause.hpp"
#include "base/format.hpp"

namespace gpufacts::bench {
namespace {

constexpr double seconds_between_reports = 0.1;
/// Several trials' worth, so that work which was told to stop can free its memory.
constexpr double seconds_to_stop = 0.4;

/// Nothing while it goes on.
std::optional<Outcome> outcome_of(const Worker& worker, Deadline deadline) {
  try {
    if (worker.wait(deadline)) return Outcome{};
  } catch (const Cancelled&) {
    return Outcome{.kind = Outcome::interrupted};
  } catch (const std::exception& error) {
    return Outcome{.kind = Outcome::failed, .detail = cause_of(error)};
  }
  if (!worker.is_hung()) return std::nullopt;
  worker.heartbeat().cancel();
  const std::string activity = worker.heartbeat().progress().activity;
  return Outcome{.kind = Outcome::hung, .detail = activity.empty() ? "starting" : activity};
}

}  // namespace

std::vector<Outcome> run_watched(const std::vector<Task>& tasks, double timeout_seconds, const Watcher& watcher) {
  std::vector<Worker> workers;
  for (const Task& task : tasks) {
    workers.emplace_back(formatted("CUDA device {}", task.cuda_ordinal), timeout_seconds, task.work);
  }
  std::vector<std::optional<Outcome>> outcomes(workers.size());
  // Gives the progress of the slowest, if any goes on.
  const auto wait_until = [&](Deadline deadline) {
    std::optional<Heartbeat::Progress> slowest;
    for (std::size_t i = 0; i < workers.size(); ++i) {
      if (!outcomes[i]) outcomes[i] = outcome_of(workers[i], deadline);
      const Heartbeat::Progress progress = workers[i].heartbeat().progress();
      if (!outcomes[i] && (!slowest || progress.done < slowest->done)) slowest = progress;
    }
    return slowest;
  };

  for (auto slowest = wait_until({}); slowest; slowest = wait_until(deadline_in(seconds_between_reports))) {
    if (watcher(slowest->activity.empty() ? "starting" : slowest->activity, slowest->done)) continue;
    for (const Worker& worker : workers) worker.heartbeat().cancel();
    wait_until(deadline_in(seconds_to_stop));
    break;
  }
  std::vector<Outcome> ended;
  for (const auto& outcome : outcomes) ended.push_back(outcome.value_or(Outcome{.kind = Outcome::interrupted}));
  return ended;
}

}  // namespace gpufacts::bench
