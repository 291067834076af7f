#pragma once

#include <algorithm>
#include <array>
#include <map>

#include <gpufacts/reading.hpp>

#include "model/kernel_kind.hpp"
#include "model/place.hpp"

// What one process did on one GPU in a span of time. Times are seconds since the run began, and shares run from 0 to 1.
namespace gpufacts {

struct TimeSpan {
  double start = 0;
  double end = 0;

  [[nodiscard]] double seconds() const { return end - start; }
  [[nodiscard]] double overlap_with(double from, double to) const {
    return std::max(0.0, std::min(end, to) - std::max(start, from));
  }
  bool operator==(const TimeSpan&) const = default;
};

/// The period with which the launches repeat.
struct Step {
  double seconds = 0;  ///< The mean, with all stalls.
  Reading<double> median_seconds{};
  Reading<double> energy{};  ///< Of all the process's GPUs, and in a job's step of all the job's.
  std::int64_t count = 0;
  std::int64_t kernels = 0;  ///< In each step of one process.
  TimeSpan span{};           ///< From the first step that counts to the last.
  /// The optimiser runs less often, and too seldom for its own period to have been seen.
  bool is_micro_batch = false;

  /// Executed in products, convolutions and attention, so recomputation counts.
  Reading<double> flops{};
  /// The share of the kernels' time whose work is known.
  Reading<double> flops_coverage{};
  Reading<double> share_of_peak{};
  /// The type that most of the work has, such as "bf16". Empty for an estimate.
  std::string peak_type{};
  /// The share comes from the tensor cores' activity, since the sizes of too many products are unknown.
  bool is_estimate = false;
};

struct KernelUse {
  KernelKind kind;
  // Of the launches that were timed.
  std::uint64_t count = 0;
  double seconds = 0;
  double share = 0;  ///< Of the time of all kernels and copies in the span.
};

struct TensorShape {
  std::string type;  ///< Such as "bf16" or "int64".
  std::vector<std::int64_t> sizes;
  auto operator<=>(const TensorShape&) const = default;
};

struct LaunchShape {
  std::array<std::int64_t, 3> grid{};
  std::array<std::int64_t, 3> block{};
  std::int64_t registers = 0;     ///< Of each thread.
  std::int64_t shared_bytes = 0;  ///< Of each block.
  auto operator<=>(const LaunchShape&) const = default;
};

/// The calls of one framework operator with the same sizes from one line. Where no operator is known, the launches of
/// one kernel from one line. Sums cover the whole span: all launches are counted, and some are timed.
struct OperatorUse {
  struct Kernel {
    KernelKind kind;
    double count = 0;
    double seconds = 0;
  };

  std::string name{};   ///< "mm", or the kernel's.
  std::string sizes{};  ///< "16384 x 768 x 50257"; empty where unknown.
  std::string type{};   ///< That it computes in, such as "tf32"; empty where unknown.
  /// The outermost operator that led to it, such as "linear" or "GeluBackward0".
  std::string outer_name{};
  std::vector<TensorShape> inputs{};
  bool is_backward = false;
  bool is_in_graph = false;

  /// For a backward operator, those of its forward one.
  Place place{};
  StackId stack = 0;
  /// Where the place has no file.
  std::string why_no_line{};

  double count = 0;
  double seconds = 0;
  double share = 0;  ///< Of the time of all kernels and copies in the span.
  std::optional<double> flops{};
  /// The least that it must read and write.
  std::optional<double> bytes{};
  /// The longer of its operations at the peak and its bytes at the bandwidth of the memory, or of a copy's link.
  std::optional<double> limit_seconds{};
  bool is_limited_by_arithmetic = false;

  /// The largest first. There is at least one.
  std::vector<Kernel> kernels{};
  LaunchShape shape{};  ///< Of the first.
};

enum class IdleCause : std::uint8_t {
  data_loading,
  checkpointing,
  compiling,
  synchronizing,
  launching,
  allocating,
  other_gpu,  ///< The host waited for work that ran elsewhere.
  host_work,  ///< Anything else that the host did.
  tracing,    ///< The most that tracing itself may have cost, where no untraced time tells.
};

struct IdleUse {
  IdleCause cause = IdleCause::host_work;
  Place place{};
  StackId stack = 0;  ///< The one with most of its time.
  double seconds = 0;
  double share = 0;  ///< Of the measured time in the span.
  /// Of the time at that line, the share in which the thread ran on a CPU.
  std::optional<double> cpu_share{};
};

/// The calls of one function of the CUDA driver from one line.
struct DriverCallUse {
  std::string function{};  ///< "cuMemFree"
  CallKind kind = CallKind::launch;
  /// The framework's operator that made them, such as "item". Empty where unknown.
  std::string operator_name{};
  Place place{};
  double count = 0;
  /// For which they held their thread up. A call that returns at once adds nothing.
  double seconds = 0;
};

/// The time under one Python stack, without that of the stacks which it calls.
struct StackUse {
  StackId stack = 0;
  double gpu_seconds = 0;
  double idle_seconds = 0;
  double launches = 0;
  /// In which a thread that does not feed the GPU was running Python there.
  double other_thread_seconds = 0;
};

struct Phase {
  TimeSpan span{};
  Reading<Step> step{};
  double traced_seconds = 0;
  /// The share of the span that was traced, or else measured by the GPU's own readings.
  double coverage = 0;

  // The largest first.
  std::vector<KernelUse> kernels{};
  std::vector<OperatorUse> operators{};
  std::vector<IdleUse> idle{};
  /// All but those that launch kernels, and those too where they held the host up.
  std::vector<DriverCallUse> driver_calls{};
  std::vector<StackUse> stacks{};
  /// When the long gaps of each cause were.
  std::map<IdleCause, std::vector<TimeSpan>> stalls{};

  // The shares of the span in which these ran and no other kernel did.
  double only_communicating = 0;
  double only_copying = 0;
  /// The share of the span in which the feeding thread is known to have waited for the GPU.
  double host_waiting = 0;

  [[nodiscard]] double idle_share() const;
  [[nodiscard]] double kernel_seconds() const;
  [[nodiscard]] bool has_optimizer() const;
};

}  // namespace gpufacts
