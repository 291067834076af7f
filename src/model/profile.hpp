#pragma once

#include <algorithm>
#include <deque>
#include <map>

#include "model/problem.hpp"

// What tracing found. Times are seconds since the run began, and shares run from 0 to 1.
namespace gpufacts {

struct TimeSpan {
  double start = 0;
  double end = 0;

  [[nodiscard]] double seconds() const { return end - start; }
  [[nodiscard]] double overlap_with(double from, double to) const {
    return std::max(0.0, std::min(end, to) - std::max(start, from));
  }
};

enum class Framework : std::uint8_t { unknown, pytorch, jax, cupy };

enum class KernelClass : std::uint8_t {
  matmul,
  convolution,
  attention,
  elementwise,
  reduction,
  optimizer,
  communication,
  copy,
  other,
};
std::string_view id_of(KernelClass kind);
std::string_view label_of(KernelClass kind);
/// Of a kernel's class or of a cause of idle time. An id of a later release is its own label.
std::string_view label_of_id(std::string_view id);

/// What a kernel's name gives away about its speed.
enum class KernelTrait : std::uint8_t {
  none,
  fp32_lanes,        ///< A product that uses no tensor cores.
  tf32,              ///< A product of FP32 numbers on the tensor cores.
  fp64,              ///< A product in double precision.
  misaligned,        ///< A fall-back for sizes that the fast products cannot take.
  single_operation,  ///< A pass over memory that could be fused with its neighbours.
  softmax,           ///< As in attention that is written out.
  channels_first,    ///< Only there because tensors are not channels last.
  pageable,          ///< A copy from or to ordinary host memory.
  pinned,            ///< A copy from or to pinned host memory.
};

struct KernelKind {
  std::string name;  ///< Short enough to read.
  KernelClass kernel_class = KernelClass::other;
  KernelTrait trait = KernelTrait::none;
  Framework framework = Framework::unknown;
  auto operator<=>(const KernelKind&) const = default;
};

struct KernelUse {
  KernelKind kind;
  std::uint64_t count = 0;
  double seconds = 0;
  double share = 0;   ///< Of the time of all traced kernels and copies on its GPU.
  double blocks = 0;  ///< The mean of its grids.
};

enum class IdleCause : std::uint8_t {
  data_loading,
  checkpointing,
  compiling,
  synchronizing,
  launching,
  host_work,  ///< Anything else that the host did in a long gap.
  tracing,    ///< The most that tracing itself may have cost, where no untraced time tells.
};
std::string_view id_of(IdleCause cause);
std::string_view label_of(IdleCause cause);

/// A line of the user's own Python.
struct Place {
  std::string file{};  ///< A full path; empty where there is none.
  std::int64_t line = 0;
  std::string inside{};  ///< The library function that it had called.
  std::string source{};

  /// "train.py:21"
  [[nodiscard]] std::string short_name() const;
  auto operator<=>(const Place&) const = default;
};

struct IdleUse {
  IdleCause cause = IdleCause::host_work;
  Place place{};
  double seconds = 0;
  double share = 0;  ///< Of the measured time in the working span.
};

/// One GPU over its working span.
struct GpuProfile {
  std::int64_t index = 0;
  double traced_seconds = 0;
  /// The share of the span that was traced, or else measured by the GPU's own readings.
  double coverage = 0;
  // The largest first.
  std::vector<KernelUse> kernels{};
  std::vector<IdleUse> idle{};
  /// When the long gaps of each cause were.
  std::map<IdleCause, std::vector<TimeSpan>> stalls{};
  /// Before the working span.
  std::optional<IdleUse> first_compilation{};

  // The shares of the time in which these ran and no other kernel did.
  double only_communicating = 0;
  double only_copying = 0;
  Place place_of_copies{};
  double launches_per_second = 0;
  /// Turns the traced seconds of kernels into the share of the whole span that they stand for.
  double share_of_a_kernel_second = 0;

  [[nodiscard]] double idle_share() const;
};

/// The period with which the kernels repeat.
struct Step {
  double seconds = 0;
  Reading<double> energy{};  ///< Of all traced GPUs together.
  std::int64_t count = 0;
  std::int64_t kernels = 0;  ///< In each step of one process.
  TimeSpan span{};           ///< From the first step that counts to the last.
  /// The optimiser runs less often, and too seldom for its own period to have been seen.
  bool is_micro_batch = false;
};

struct TracedKernel {
  double start;
  double seconds;
  std::uint32_t kind;  ///< A place in the profile's kinds.
  std::uint32_t stream;
  std::int32_t gpu;
  std::int32_t pid;
};

struct TracedRange {
  TimeSpan span;
  std::string name;
  std::int64_t pid;
  std::int64_t thread;
};

/// The regions of one name that the command's trackers measured, in all its processes.
struct RegionUse {
  static constexpr std::size_t most_names = 64;
  static constexpr std::size_t most_spans = 1000;

  std::string name;
  bool is_timed_on_gpu = false;
  std::uint64_t count = 0;
  double seconds = 0;
  std::deque<TimeSpan> newest{};

  /// Of the newest, so that a warm-up does not show in it.
  [[nodiscard]] double median_seconds() const;
};

/// What only a trace shows: the newest events, up to a cap.
struct TraceEvents {
  static constexpr std::size_t most_kernels = 200'000;
  static constexpr std::size_t most_ranges = 50'000;

  std::vector<KernelKind> kinds;
  std::deque<TracedKernel> kernels;
  std::deque<TracedRange> ranges;
  std::deque<TracedRange> regions;
  std::uint64_t left_out = 0;
};

struct Profile {
  bool is_full = false;
  std::size_t processes = 0;
  Framework framework = Framework::unknown;
  /// Records that were lost on their way.
  std::uint64_t dropped = 0;
  Reading<Step> step{};
  /// Only those on which kernels were traced.
  std::vector<GpuProfile> gpus{};
  /// In the order in which they first came.
  std::vector<RegionUse> regions{};
  /// Those whose names were too many.
  std::uint64_t unlisted_regions = 0;
  /// Why less was traced than was asked for.
  std::vector<Problem> problems{};
  TraceEvents events{};

  /// Null where there is none.
  [[nodiscard]] const GpuProfile* gpu(std::int64_t index) const;
  /// Of the GPU that was traced the longest.
  [[nodiscard]] double traced_seconds() const;
};

}  // namespace gpufacts
