#pragma once

#include "history/event.hpp"

// A list of events, folded into what an admin would tell of it.
namespace gpufacts::history {

/// Events that came together on one host, and each later time that it went the same way. It points into the list.
struct Incident {
  /// The gravest of its first time; of equally grave ones, the likeliest to have caused the others.
  const Event* cause;
  /// With the cause, oldest first.
  std::vector<const Event*> events{};
  /// The ends of the processes that it may have brought down, also of the same jobs on other hosts.
  std::vector<const Event*> ends{};
  std::size_t times = 1;
  WallTime last_time{};
};

struct PostMortem {
  /// Failures from the oldest, then warnings from the most telling, then the rest.
  std::vector<Incident> incidents;
  std::size_t process_starts = 0;
  std::size_t process_ends = 0;
  std::size_t power_cap_spells = 0;

  [[nodiscard]] std::size_t count_of(Severity severity) const;
};

/// Takes events with the oldest first, which must outlive the result.
PostMortem post_mortem_of(const std::vector<Event>& events);
/// Whether they tell the same of different GPUs or times.
bool are_alike(const Event& one, const Event& other);

}  // namespace gpufacts::history
