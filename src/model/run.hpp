#pragma once

#include "model/finding.hpp"
#include "model/host_use.hpp"
#include "model/job.hpp"
#include "model/profile.hpp"
#include "model/recording.hpp"

namespace gpufacts {

struct RunGpu {
  Recording recording;
  Reading<bool> used_by_command{};
  /// Why it is in no table, total or finding.
  std::optional<std::string> left_out{};
  /// From its first work to its last, which is what the findings cover.
  Reading<Interval> working{};
  /// Where tracing has found the steps, the span starts no sooner than this.
  double end_of_warm_up = 0;
  std::string host{};  ///< Empty where unknown.
  /// Where it has another index in a job, because a GPU of another host has this one.
  std::optional<std::int64_t> index_on_host{};
};

/// What a command, or a span of time, cost.
struct Run {
  std::vector<std::string> command;  ///< Empty where work was only watched.
  double start = 0;                  ///< In steady seconds. All other times count from it.
  double duration = 0;
  std::optional<int> exit_code{};
  std::vector<RunGpu> gpus{};
  std::vector<Finding> findings{};
  /// Those of the driver at the start. Outages are in each GPU's recording.
  std::vector<Problem> problems{};
  HostUse host{};
  std::optional<Profile> profile{};
  /// Of the jobs that were attached to, or of a command that did not end by itself, as they last stood.
  std::vector<WatchedRank> watched{};

  /// Null where there is none.
  [[nodiscard]] const RunGpu* gpu(std::int64_t index) const {
    const auto found = std::ranges::find(gpus, index, [](const RunGpu& one) { return one.recording.gpu.index(); });
    return found != gpus.end() ? &*found : nullptr;
  }
};

}  // namespace gpufacts
