#pragma once

#include <deque>

#include "history/event.hpp"

namespace gpufacts::events {

/// Chooses the events that a user's command is run for, and paces them. Times are in seconds on a steady clock.
class AlarmFilter {
 public:
  /// The same kind of event on the same GPU is passed on only this often.
  static constexpr double seconds_between_repeats = 300;
  /// So many failures may run in a row, and after that one in each interval; and as many warnings.
  static constexpr double longest_burst = 16;
  static constexpr double seconds_between_runs = 60;
  static constexpr std::size_t most_waiting = 64;

  struct Alarm {
    history::Event event;
    /// How many were left out since the one before, as repeats or for want of room.
    std::int64_t skipped;
  };

  void add(const history::Event& event, double now);
  /// The next one, if its turn has come.
  std::optional<Alarm> take(double now);
  [[nodiscard]] std::size_t waiting() const { return queues_.front().events.size() + queues_.back().events.size(); }

 private:
  struct Kind {
    WallTime newest_event;
    double seen_at;
    double passed_at = -never;
  };

  struct Queue {
    std::deque<history::Event> events;
    double runs_left = longest_burst;
  };

  std::map<std::string, Kind> kinds_;
  /// Failures, and then warnings, so that no number of those can hold a failure back.
  std::array<Queue, 2> queues_;
  std::int64_t skipped_ = 0;
  double counted_at_ = -never;
};

}  // namespace gpufacts::events
