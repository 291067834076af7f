#pragma once

#include "profile/tally.hpp"

namespace gpufacts::profile {

/// For how much of a time a GPU's own readings say that it ran kernels.
struct BusyStretch {
  TimeSpan span;
  double share;
};

/// All that is known of one GPU, whichever process it comes from.
struct GpuLedger {
  SlicedTally tally;
  std::deque<BusyStretch> recent_readings;
};

/// Follows one process on one GPU through time, and tallies the GPU's state. Calls come in the order of their times.
class GpuTimeline {
 public:
  enum class Engine : std::uint8_t { compute, communication, copy };

  GpuTimeline(GpuLedger& ledger, double start) : ledger_(ledger), now_(start) {}

  void add_work(const TimeSpan& span, Engine engine, std::uint32_t kind, double blocks);
  void add_wait(const TimeSpan& span);
  /// The stack stands for the seconds before it.
  void add_stack(double time, double seconds, std::uint32_t doing);
  /// Tracing counts again from the next work, since work that was launched in the pause may still run until then.
  void switch_to(double time, bool is_on);
  void advance(double time);
  /// Tallies the untraced time that the GPU's readings cover by now.
  void settle_untraced();

 private:
  struct Stack {
    TimeSpan span;
    std::uint32_t doing;
  };

  void tally(const TimeSpan& span);
  /// Tallies the gap so far, by the length that it has now.
  void settle_gap();
  [[nodiscard]] bool is_running(Engine engine, double time) const;
  [[nodiscard]] bool is_idle(double time) const;
  /// Nothing where no reading covers it.
  [[nodiscard]] std::optional<Times> untraced_times(const TimeSpan& span) const;

  GpuLedger& ledger_;
  double now_;
  bool is_on_ = true;
  bool is_traced_ = false;
  std::array<double, 3> running_until_{};  // by Engine
  double waiting_until_ = 0;
  double copying_since_stack_ = 0;

  double gap_seconds_ = 0;
  double unsettled_gap_seconds_ = 0;
  std::vector<Stack> stacks_in_gap_;
  std::deque<TimeSpan> untraced_;
  std::deque<Stack> untraced_stacks_;
};

}  // namespace gpufacts::profile
