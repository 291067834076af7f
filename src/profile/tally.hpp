#pragma once

#include "model/profile.hpp"

namespace gpufacts::profile {

/// Gaps between kernels, by their length. Up to `brief`, the host is merely too slow at launching. From `stall` on, the
/// GPU's own readings show a gap even while nothing is traced.
enum GapLength : std::uint8_t { brief, medium, stall };
inline constexpr double longest_brief_gap = 0.002;
inline constexpr double shortest_stall = 0.3;

/// Seconds, by the state of a GPU.
struct Times {
  double traced = 0;
  // Parts of the traced time.
  std::array<double, 3> idle{};  ///< By GapLength.
  double host_waiting = 0;
  double only_copying = 0;
  double only_communicating = 0;
  // The rest, as the GPU's readings tell it.
  double untraced_stalled = 0;
  double untraced_working = 0;
  double idle_while_working = 0;  ///< A part of the last.

  [[nodiscard]] double all_idle() const { return idle[brief] + idle[medium] + idle[stall]; }
  [[nodiscard]] double measured() const { return traced + untraced_stalled + untraced_working; }
  void add(const Times& other);
};

struct KernelSums {
  std::uint64_t count = 0;
  double seconds = 0;
  double blocks = 0;
};

/// What one GPU did in some time.
struct Tally {
  Times exact;
  /// By the number of what the host was doing. Each stack counts with the GPU's state at its moment, so these are
  /// estimates, and serve to divide the exact times.
  std::map<std::uint32_t, Times> sampled;
  std::map<std::uint32_t, KernelSums> kernels;

  void add(const Tally& other);
};

/// Tallies for short slices of time, since which of them are warm-up is known only at the end. To stay within a bounded
/// size, later slices merge: each is at most a small share of its distance from the start.
class SlicedTally {
 public:
  struct Slice {
    double end;
    Tally tally;
  };

  /// It stays valid until the next call of thin_out.
  Tally& at(double time);
  [[nodiscard]] std::size_t entry_count() const;
  void thin_out();

  /// Of the slices that lie mostly in the span.
  [[nodiscard]] Tally within(const TimeSpan& span) const;
  /// By their starts.
  [[nodiscard]] const std::map<double, Slice>& slices() const { return slices_; }

 private:
  std::map<double, Slice> slices_;
  double widest_share_ = 1e-4;
};

}  // namespace gpufacts::profile
