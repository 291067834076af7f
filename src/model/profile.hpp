#pragma once

#include <deque>

#include "model/phase.hpp"
#include "model/problem.hpp"

// What tracing found. Times are seconds since the run began.
namespace gpufacts {

std::string_view id_of(KernelClass kind);
std::string_view label_of(KernelClass kind);
std::string_view id_of(IdleCause cause);
std::string_view label_of(IdleCause cause);
/// Of a kernel's class or of a cause of idle time. An id of a later release is its own label.
std::string_view label_of_id(std::string_view id);

struct TracedKernel {
  double start;
  double seconds;
  std::uint32_t kind;  ///< A place in the events' kinds.
  std::uint32_t stream;
  StackId stack;
};

struct TracedRange {
  TimeSpan span;
  std::string name;
  std::int64_t thread;
};

/// The stack of the thread that feeds the GPU, for the time since the sample before.
struct TracedSample {
  TimeSpan span;
  StackId stack;
};

/// What only a trace shows: the newest events, up to caps that a job's processes share. They are not saved.
struct TraceEvents {
  static constexpr std::size_t most_kernels = 200'000;
  static constexpr std::size_t most_ranges = 50'000;
  static constexpr std::size_t most_samples = 20'000;

  std::vector<KernelKind> kinds;
  std::deque<TracedKernel> kernels;
  std::deque<TracedRange> ranges;
  std::deque<TracedRange> regions;
  std::deque<TracedSample> samples;
  std::uint64_t left_out = 0;
};

/// Steps in a row. A long run has many in each.
struct StepBin {
  TimeSpan span;
  std::int64_t count = 1;

  [[nodiscard]] double mean_seconds() const { return span.seconds() / static_cast<double>(count); }
};

/// Ranks launch their collectives in one order, so the same number stands for the same one in each.
struct TimedCollective {
  static constexpr std::size_t most = 512;

  std::uint32_t number = 0;
  double seconds = 0;
};

/// One process on one GPU. A process that uses several GPUs has one for each.
struct TracedProcess {
  std::string host{};
  std::int64_t pid = 0;  ///< 0 where unknown.
  std::optional<std::int64_t> rank{};
  std::optional<std::int64_t> world_size{};
  std::int64_t gpu = 0;
  Framework framework = Framework::unknown;
  /// CUDA_LAUNCH_BLOCKING was set.
  bool blocks_on_launches = false;

  Stacks stacks{};
  /// Its whole working span.
  Phase whole{};
  /// The parts of that between which the step's time or its kernels changed. Empty where they never did.
  std::vector<Phase> phases{};
  std::vector<StepBin> steps{};
  /// The newest that were timed.
  std::vector<TimedCollective> collectives{};
  std::int64_t collective_count = 0;
  /// Before the working span.
  std::optional<IdleUse> first_compilation{};
  TraceEvents events{};

  /// False for one from a file that holds only its GPU's kernels and idle time.
  [[nodiscard]] bool has_operators() const { return !whole.operators.empty() || whole.kernels.empty(); }
};

/// The regions of one name that the command's trackers measured, in all its processes.
struct RegionUse {
  static constexpr std::size_t most_names = 64;
  static constexpr std::size_t most_spans = 1000;

  std::string name;
  bool is_timed_on_gpu = false;
  std::uint64_t count = 0;
  double seconds = 0;
  /// Of the newest, so that a warm-up does not show in it.
  double median_seconds = 0;
  std::deque<TimeSpan> newest{};
};

/// A job: the processes in which kernels were traced.
struct Profile {
  bool is_full = false;
  /// Records that were lost on their way, or came without times.
  std::uint64_t dropped = 0;
  /// That of the leading process, with the energy of all traced GPUs.
  Reading<Step> step{};
  /// By their kernels' time, the largest first.
  std::vector<TracedProcess> processes{};
  /// Those without kernels whose trackers measured regions. Only a trace shows them.
  std::vector<TracedProcess> with_only_regions{};
  /// In the order in which they first came.
  std::vector<RegionUse> regions{};
  /// Why less was traced than was asked for.
  std::vector<Problem> problems{};

  /// The one that used this GPU most. Null where there is none.
  [[nodiscard]] const TracedProcess* process_on(std::int64_t gpu) const;
  /// Of the process that was traced the longest.
  [[nodiscard]] double traced_seconds() const;
};

}  // namespace gpufacts
