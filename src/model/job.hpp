#pragma once

#include <map>

#include <gpufacts/reading.hpp>

#include "base/wait.hpp"
#include "model/place.hpp"

// A job's processes as they look from outside: nothing is loaded into them, and none is paused.
namespace gpufacts {

inline constexpr std::int64_t most_ranks = 1 << 20;

/// What a process's launcher has told it. Nothing else of an environment is kept.
struct RankIdentity {
  /// Equal for the ranks of one job, on all its hosts. It reveals nothing of what it is made from.
  std::string job{};
  std::optional<std::int64_t> rank{};
  std::optional<std::int64_t> world_size{};
  /// The ranks that were started on this host, from the first on. Known only where all of them would be seen.
  std::int64_t first_local_rank = 0;
  std::optional<std::int64_t> local_size{};
};

enum class GpuState : std::uint8_t {
  unknown,
  idle,
  spinning,  ///< A kernel runs, but neither computes nor touches memory.
  working,
};

/// Where a thread stood at the last look.
struct ThreadState {
  StackId stack = 0;
  Wait wait = Wait::unknown;
  /// The file that it waits for, where that is known.
  std::string file{};
  /// Its wait for a lock ends by itself.
  bool has_timeout = false;
  bool holds_gil = false;
  double gil_share = 0;  ///< Of the time for which its process was watched.
  /// For this long nothing about it has changed, and before that never for longer than the next.
  double frozen_seconds = 0;
  double longest_earlier_freeze = 0;
  /// For this long it has stayed within a few lines of one function.
  double loop_seconds = 0;
  /// It has gone through the same few states all that time, so its loop gets nowhere.
  bool is_cycling = false;
  /// It sleeps only for moments at a time, as in a transfer that flows.
  bool keeps_waking = false;
};

/// A process that a rank has started, such as a loader's worker.
struct ChildState {
  std::int64_t pid = 0;
  bool is_compiler = false;
  bool is_busy = false;
  /// Its stack is one of the rank's frames, and is read only where the rank stands still.
  ThreadState thread{};
};

/// A rank that NCCL's status service names.
struct NcclSuspect {
  std::optional<std::int64_t> rank{};  ///< In the job. Unknown where the communicator holds only a part of it.
  std::string address{};
  std::int64_t pid = 0;
  /// The collective, such as "AllReduce", of which it has launched another number. Empty where it gave no answer.
  std::string operation{};
  std::int64_t launched = 0;
  std::int64_t launched_by_others = 0;
};

/// The time of the thread that feeds the GPU under one stack.
struct StackTime {
  StackId stack = 0;
  double seconds = 0;
  /// In which it held the GIL, and so did not wait for a GPU.
  double gil_seconds = 0;
};

struct WatchedRank {
  std::string host{};
  std::int64_t pid = 0;
  RankIdentity identity{};
  double seconds = 0;  ///< For which it was watched.
  // Of late.
  double cores = 0;
  double bytes_written_a_second = 0;

  std::optional<std::int64_t> gpu{};
  /// Of its GPUs, and for how long none of them has worked.
  GpuState gpu_state = GpuState::unknown;
  double quiet_seconds = 0;
  /// An Xid or a fault of its GPU, in words.
  std::string gpu_trouble{};

  Stacks stacks{};
  /// Empty for a process without Python too.
  std::string why_no_stacks{};
  /// Only where the job was attached to.
  std::vector<StackTime> times{};
  /// The one that feeds the GPU.
  ThreadState thread{};
  std::vector<ThreadState> other_threads{};
  std::vector<ChildState> children{};
  /// The collective that its line, or one just above, calls: "all_reduce".
  std::string collective{};

  /// Only in the rank whose job was asked.
  std::vector<NcclSuspect> suspects{};
  /// What became of asking NCCL, where that named nobody: "it was not asked, since ...".
  std::string nccl_outcome{};
};

}  // namespace gpufacts
