#pragma once

#include <algorithm>
#include <cmath>

#include "base/time.hpp"
#include "model/snapshot.hpp"

namespace gpufacts::history {

/// Since 1970, in UTC.
using Second = std::int64_t;
inline constexpr Second minute = 60;
inline constexpr Second hour = 60 * minute;
inline constexpr Second day = 24 * hour;
/// The clock's type ends in 2262.
inline constexpr Second latest_second = 9'000'000'000;

inline Second round_down(Second time, Second step) { return time - time % step; }
inline Second round_up(Second time, Second step) { return round_down(time + step - 1, step); }
inline Second second_of(WallTime time) {
  return std::max<Second>(std::chrono::floor<std::chrono::seconds>(time.time_since_epoch()).count(), 0);
}
inline double epoch_seconds(WallTime time) { return std::chrono::duration<double>(time.time_since_epoch()).count(); }
/// To the millisecond.
template <class Number>
WallTime wall_time_at(Number seconds) {
  const double within = std::clamp<double>(static_cast<double>(seconds), 0, latest_second);
  return WallTime(std::chrono::milliseconds(std::llround(within * 1000)));
}

inline std::string local_text(Second time) { return local_date_and_time(wall_time_at(time)); }

/// From its start up to, and without, its end.
struct Period {
  Second start = 0;
  Second end = latest_second;

  [[nodiscard]] Second seconds() const { return end - start; }
  [[nodiscard]] bool overlaps(Period other) const { return start < other.end && other.start < end; }
  /// Both, and what lies between.
  [[nodiscard]] Period joined_with(Period other) const {
    return {std::min(start, other.start), std::max(end, other.end)};
  }
};

/// What is left of it.
inline std::vector<Period> without(Period period, std::vector<Period> holes) {
  std::ranges::sort(holes, {}, &Period::start);
  std::vector<Period> pieces;
  for (const Period hole : holes) {
    if (!hole.overlaps(period)) continue;
    if (hole.start > period.start) pieces.push_back({period.start, hole.start});
    period.start = hole.end;
  }
  if (period.seconds() > 0) pieces.push_back(period);
  return pieces;
}

/// A GPU or an instance that Slurm has given to a job.
struct Allocation {
  std::string uuid;
  std::string job;
  std::string user;
};

/// A machine in one second.
struct Moment {
  WallTime time{};
  /// The same in seconds on a clock that never steps.
  double clock = 0;
  Snapshot snapshot{};
  /// The energy of this second where it was measured, by the GPU's index.
  std::map<std::int64_t, double> joules{};
  /// It is the first since its recorder started.
  bool is_first = false;
  /// Why the seconds before it are missing, where that is known.
  std::string gap_cause{};
  /// How far the wall clock was set forward, or else back, since the moment before.
  Second clock_step = 0;
  std::vector<Allocation> allocations{};

  [[nodiscard]] Second second() const { return second_of(time); }
};

}  // namespace gpufacts::history
