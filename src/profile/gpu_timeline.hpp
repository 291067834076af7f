#pragma once

#include <deque>

#include "profile/sliced.hpp"
#include "profile/time_tally.hpp"

namespace gpufacts::profile {

/// For how much of a time a GPU's own readings say that it ran kernels.
struct BusyReading {
  TimeSpan span;
  double share;
};
using BusyReadings = std::deque<BusyReading>;

/// The thread that feeds the GPU, at the end of a span that it stands for.
struct HostSample {
  TimeSpan span;
  Activity activity;
  std::optional<double> cpu_seconds{};
};

/// Follows one process on one GPU through time, and tallies the GPU's state. Calls come in the order of their times.
class GpuTimeline {
 public:
  enum class Engine : std::uint8_t { compute, communication, copy };

  GpuTimeline(const BusyReadings& readings, double start) : readings_(readings), now_(start) {}

  void add_work(const TimeSpan& span, Engine engine);
  void add_sample(const HostSample& sample);
  void add_other_thread(double time, StackId stack, double seconds) { tally_.at(time).other_threads[stack] += seconds; }
  /// Timing counts again from the next work, since work that was launched in the pause may still run until then.
  void switch_to(double time, bool is_on);
  void advance(double time);
  /// Tallies the untraced time that the GPU's readings cover by now.
  void settle_untraced();
  void limit_to(std::size_t most_entries) { tally_.limit_to(most_entries); }

  [[nodiscard]] const Sliced<TimeTally>& tally() const { return tally_; }
  [[nodiscard]] double traced_seconds() const { return traced_seconds_; }
  [[nodiscard]] const BusyReadings& readings() const { return readings_; }

 private:
  void tally(const TimeSpan& span);
  /// Tallies the gap so far, by the length that it has now.
  void settle_gap();
  [[nodiscard]] bool is_running(Engine engine, double time) const;
  /// Nothing where no reading covers it.
  [[nodiscard]] std::optional<Times> untraced_times(const TimeSpan& span) const;

  const BusyReadings& readings_;
  Sliced<TimeTally> tally_;
  double now_;
  bool is_on_ = true;
  bool is_traced_ = false;
  double traced_seconds_ = 0;
  std::array<double, 3> running_until_{};  // by Engine

  double gap_seconds_ = 0;
  double unsettled_gap_seconds_ = 0;
  std::vector<HostSample> samples_in_gap_;
  std::deque<TimeSpan> untraced_;
  std::deque<HostSample> untraced_samples_;
};

}  // namespace gpufacts::profile
