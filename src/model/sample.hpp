#pragma once

#include <memory>

#include <gpufacts/tracker.hpp>

#include "model/snapshot.hpp"
#include "model/sums.hpp"
#include "model/xid.hpp"

namespace gpufacts {

/// Mean power up to a time, since the sample before.
struct PowerSample {
  double time;
  double watts;
};

/// Mean power over an interval that was measured.
struct PowerStep {
  double start;
  double end;
  double watts;
};

/// How a sample's sum of energy came about.
struct EnergyState {
  double until = 0;  ///< How far the sum reaches, which is a little short of the sample.
  /// Why its newest interval was not measured.
  std::optional<Missing> trouble = Missing{Reason::not_read};
  struct Use {
    double until = 0;
    double resolution = 0;
    bool includes_cpu = false;
  };
  /// The last use of each method, in EnergyMethod's order.
  std::array<Use, 3> methods{};

  /// The coarsest method that was used after this time, with its resolution and scope.
  [[nodiscard]] Energy quality_since(double time) const;
  /// Of the last interval that was measured.
  [[nodiscard]] Energy newest_quality() const;
  /// Where that interval ends.
  [[nodiscard]] double measured_until() const;
};

/// A GPU at one moment, and its running sums since sampling began.
struct Sample {
  WallTime time{};
  /// The same moment in seconds on a clock that never steps, which all other times here are on too.
  double clock = 0;
  Gpu gpu{};
  /// Of a hung GPU: how long ago its last answer came.
  double silent_seconds = 0;
  /// Why it came far later than planned, if it did.
  std::optional<Missing> delay{};

  Sums sums{};
  EnergyState energy{};
  std::vector<PowerStep> new_power{};  ///< Since the sample before.
  /// When each kind of throttling was last seen, in Throttle's order.
  std::array<double, 4> throttle_seen_at{};

  XidCounts xid_counts{};
  std::vector<Xid> recent_xids{};
  /// Why no Xid would be noticed now.
  std::optional<Missing> xid_trouble = Missing{Reason::not_read};

  /// For a GPU that has not answered since this sample, or at all.
  [[nodiscard]] Sample while_hung(double now) const;
  static Sample never_answered(const GpuId& id, const FieldSet& wanted, double since);
  /// The Xids so far. That there were none is known only while they would be noticed.
  Reading<XidCounts> xids() const;
};

/// What happened between two samples of one GPU.
class SampleDelta {
 public:
  SampleDelta(const Sample& from, const Sample& to) : from_(from), to_(to) {}

  [[nodiscard]] double seconds() const { return to_.clock - from_.clock; }
  /// Of an averaged field, over the time that was measured.
  Reading<Integral> integral(const Field& field) const;
  Reading<double> mean(const Field& field) const;

  Reading<Energy> energy() const;
  /// Over the time that its energy covers.
  Reading<double> mean_power() const;
  Reading<Integral> throttled(Integral Sums::*cause = &Sums::throttled) const;
  Reading<Throttle> main_throttle() const;

 private:
  [[nodiscard]] Missing why_unmeasured(const std::optional<Missing>& newest_trouble) const;

  const Sample& from_;
  const Sample& to_;
};

struct Finding;

/// A GPU as it was last seen.
struct LiveGpu {
  std::shared_ptr<const Sample> sample;
  /// The sample's fields, with the names of a GPU that no longer gives them.
  Gpu gpu;
  double age = 0;  ///< Of its last answer.
  /// The sample before, and one from up to a minute ago. Both are null until it has answered twice in a row.
  std::shared_ptr<const Sample> previous{};
  std::shared_ptr<const Sample> oldest{};
  /// Null unless its job is stuck, and for how long it has been.
  std::shared_ptr<const Finding> stuck{};
  double stuck_seconds = 0;
  /// Its first answer has not come and is not yet overdue, so it is neither up nor down.
  bool is_starting = false;
};

}  // namespace gpufacts
