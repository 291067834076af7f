#pragma once

#include <deque>

#include "track/sampler.hpp"

namespace gpufacts::track {

struct EndedRegion {
  std::size_t account = 0;
  // On the steady clock.
  double start = 0;
  double end = 0;
  Work work{};
  bool has_failed = false;
  bool is_timed_on_gpu = false;
  /// Its thread slept for most of the block, as it does for data, and never does to launch a kernel.
  bool has_slept = false;
  /// The program has streams that the tracker does not know, and its work may have gone there.
  bool may_hide_work = false;

  [[nodiscard]] double seconds() const { return end - start; }
};

/// Regions that follow each other with hardly a gap. The sensor measures these together, however short each one is.
struct Streak {
  double start = -never;
  double end = -never;

  void add(const EndedRegion& region);
};

/// The single regions of one name, until they are taken.
class UnreadRegions {
 public:
  struct Entry {
    EndedRegion region;
    /// Its share of the time that it and the regions which overlap it cover.
    double own_seconds;
    double streak_start;
    std::uint64_t missed_before;
    // Once samples cover it.
    double watts = 0;
    double throttled_seconds = 0;
    float resolution = 0;
    EnergyMethod method{};
    bool includes_cpu : 1 = false;
    bool has_energy : 1 = false;
    bool has_throttling : 1 = false;
    bool is_too_short : 1 = false;
  };

  /// Takes the seconds of it that no earlier region has covered.
  void add(const EndedRegion& region, double new_seconds, const Streak& streak, std::size_t most_entries);
  void count_untimed() { ++missed_since_newest_; }
  void count_all_as_untimed();
  /// Measures those that the history covers.
  void measure(const History& history, const EnergyState& energy);
  /// The oldest one, if it is measured.
  [[nodiscard]] const Entry* next() const { return measured_ > 0 ? &entries_.front() : nullptr; }
  void remove_next();

  [[nodiscard]] std::uint64_t dropped() const { return dropped_; }

 private:
  /// Evens out the own seconds of the regions that overlap from this one on. Gives the place after them.
  std::size_t share_time_from(std::size_t first);

  std::deque<Entry> entries_;
  std::size_t measured_ = 0;  // at the front
  std::uint64_t dropped_ = 0;
  std::uint64_t missed_since_newest_ = 0;
};

/// Whether the sum covers such a time from end to end, but for rounding.
bool covers_all_of(double seconds, const Integral& sum);
/// A region shorter than the clock's tick still has a power.
double start_for_sampling(double start, double end);

}  // namespace gpufacts::track
