#pragma once

#include <array>

#include "base/interval_union.hpp"
#include "track/precisions.hpp"
#include "track/unread_regions.hpp"

namespace gpufacts::track {

inline constexpr std::size_t precision_count = static_cast<std::size_t>(Precision::tensor_fp64) + 1;
using Peaks = std::function<Reading<Peak>(Precision)>;

/// Why a figure would be missing.
struct Gaps {
  Missing energy{Reason::no_data};
  Missing throttling{Reason::no_data};
};

/// The sums of one name's regions, in bounded memory. Each region waits here until samples cover it.
class Account {
 public:
  /// Gives how many of its seconds no earlier region has covered.
  double add(const EndedRegion& region);
  void count_untimed(const Missing& why);
  void count_all_as_untimed(const Missing& why);
  /// Of a region that ends after that time, the part beyond the history counts as unmeasured.
  void settle(const History& history, const EnergyState& energy, double until);

  [[nodiscard]] const Streak& streak() const { return streak_; }
  /// The end of the last region that samples do not cover yet.
  [[nodiscard]] std::optional<double> waiting_until() const;
  [[nodiscard]] Summary summary(const Peaks& peaks, const Gaps& gaps) const;

 private:
  /// Regions so close together that one mean power serves them all.
  struct Batch {
    double start, end, count, seconds, squared_seconds;
    double items, item_seconds;
    double streak_seconds;
    void absorb(const Batch& other);
  };
  void add_batch(const Batch& batch);
  void settle(const Batch& batch, const History& history, const Energy& quality);
  void add_energy(Summary& summary) const;
  void add_work(Summary& summary, const Peaks& peaks) const;

  std::vector<Batch> waiting_;
  std::uint64_t count_ = 0;
  std::uint64_t failed_count_ = 0;
  double seconds_ = 0;
  double overlapping_seconds_ = 0;
  IntervalUnion times_;
  Streak streak_;
  std::uint64_t untimed_ = 0;
  std::optional<Missing> why_untimed_;

  Integral energy_;
  Energy quality_;  // the coarsest of its regions'
  Integral throttling_;
  double short_count_ = 0;
  // Of the regions that were measured from end to end.
  double whole_count_ = 0;
  double mean_joules_ = 0;
  double squared_deviations_ = 0;
  double whole_items_ = 0;
  double item_joules_ = 0;

  // Of the regions that had FLOPs, and of those that had items.
  std::array<double, precision_count> flops_{};
  double flop_seconds_ = 0;
  double items_ = 0;
  double item_seconds_ = 0;
  IntervalUnion flop_times_;
  IntervalUnion item_times_;
};

/// One in which every figure is missing.
Summary empty_summary(const Missing& why);
Measurement measurement_of(const UnreadRegions::Entry& entry, const Reading<Peak>& peak, const Gaps& gaps);

}  // namespace gpufacts::track
