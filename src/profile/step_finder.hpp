#pragma once

#include <optional>

#include "model/phase.hpp"
#include "profile/period.hpp"

namespace gpufacts::profile {

/// When a step began on the GPU. A long run keeps only some of them.
struct StepMark {
  double time;
  // Since the first.
  std::int64_t steps;
  std::int64_t launches;
  /// Of the one step that ended here.
  double last_seconds;
};

/// The steps that one symbol marks.
struct StepSeries {
  std::uint32_t anchor;
  bool is_optimizer;
  std::size_t launches;  ///< In a usual step.
  std::size_t least_absence;
  std::vector<StepMark> marks{};
};

/// Finds the periods in all of a process's launches, a batch at a time, and marks each step of each.
class StepFinder {
 public:
  void add(const Launch& launch) { batch_.push_back(launch); }
  /// Reads the batch if it has this many launches.
  void limit_to(std::size_t most_launches);
  /// For a hole in the trace. Each series ends there, and the longest are kept.
  void interrupt();
  void finish() { interrupt(); }

  /// The likeliest step among those that fill much of this span. Null if there is none.
  [[nodiscard]] const StepSeries* series_in(const TimeSpan& span) const;

 private:
  struct Tracker {
    StepSeries series;
    std::int64_t first_launch;
    std::optional<std::int64_t> last_anchor{};
    std::int64_t stride = 1;
    double queue_seconds = 0;
    bool was_timed = false;
    /// Of the launches since the last mark.
    double kernel_seconds = 0;
    std::optional<double> shortest_timed_step{};
  };

  void read_batch();
  void discover(std::size_t first, std::size_t end, bool searches_holes);
  static void mark(Tracker& tracker, const Launch& launch, std::int64_t number);

  std::vector<Launch> batch_;
  std::int64_t launches_before_ = 0;
  std::vector<Tracker> trackers_;
  std::vector<StepSeries> finished_;
};

}  // namespace gpufacts::profile
