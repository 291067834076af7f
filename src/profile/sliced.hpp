#pragma once

#include <cmath>

#include "model/phase.hpp"

namespace gpufacts::profile {

/// A power of two, so that the edges are exact.
inline constexpr double slice_seconds = 0.125;

inline TimeSpan in_whole_slices(const TimeSpan& span) {
  return {std::floor(span.start / slice_seconds) * slice_seconds,
          (std::floor(span.end / slice_seconds) + 1) * slice_seconds};
}

/// Sums for short slices of time, since the phases and the warm-up are known only at the end. To stay within a bounded
/// size, later slices merge: each is at most a small share of its distance from the start.
template <class Tally>
class Sliced {
 public:
  struct Slice {
    double end;
    Tally tally;
  };

  /// It stays valid until the next call of limit_to.
  Tally& at(double time) {
    const auto after = slices_.upper_bound(time);
    if (after != slices_.begin() && time < std::prev(after)->second.end) return std::prev(after)->second.tally;
    const double start = std::floor(time / slice_seconds) * slice_seconds;
    return slices_.emplace_hint(after, start, Slice{.end = start + slice_seconds, .tally = {}})->second.tally;
  }

  [[nodiscard]] std::size_t entry_count() const {
    std::size_t count = 0;
    for (const auto& [start, slice] : slices_) count += 2 + slice.tally.entry_count();
    return count;
  }

  void limit_to(std::size_t most_entries) {
    if (entry_count() <= most_entries) return;
    for (merge(); entry_count() > most_entries * 2 / 3 && slices_.size() > 1; merge()) widest_share_ *= 2;
  }

  /// Of the slices that lie mostly in the span.
  [[nodiscard]] Tally within(const TimeSpan& span) const {
    Tally sum;
    for (const auto& [start, slice] : slices_) {
      if (lies_mostly_in({start, slice.end}, span)) sum.add(slice.tally);
    }
    return sum;
  }

  /// The time that `within` stands for, which differs from the span's at its edges.
  [[nodiscard]] double seconds_within(const TimeSpan& span) const {
    double seconds = span.seconds();
    for (const auto& [start, slice] : slices_) {
      seconds +=
          (lies_mostly_in({start, slice.end}, span) ? slice.end - start : 0) - span.overlap_with(start, slice.end);
    }
    return seconds;
  }

  /// By their starts.
  [[nodiscard]] const std::map<double, Slice>& slices() const { return slices_; }

 private:
  static bool lies_mostly_in(const TimeSpan& slice, const TimeSpan& span) {
    return span.overlap_with(slice.start, slice.end) > std::min(slice.seconds(), span.seconds()) / 2;
  }

  void merge() {
    auto kept = slices_.begin();
    for (auto next = std::next(kept); next != slices_.end(); next = std::next(kept)) {
      if (next->second.end - kept->first > widest_share_ * std::max(kept->first, 1.0)) {
        kept = next;
        continue;
      }
      kept->second.end = next->second.end;
      kept->second.tally.add(next->second.tally);
      slices_.erase(next);
    }
  }

  std::map<double, Slice> slices_;
  double widest_share_ = 1e-4;
};

}  // namespace gpufacts::profile
