#pragma once

#include <deque>

#include "model/kernel_log.hpp"
#include "track/sampler.hpp"
#include "track/version_watch.hpp"

namespace gpufacts::track {

/// Snapshots of the same GPUs, one after another, from their samplers. A GPU that is late holds up no other for long.
class SnapshotSeries {
 public:
  /// Reads what no sampler can: the system, the chosen GPUs, and what only CUDA knows. Throws as collect() does.
  SnapshotSeries(const Request& request, double period_seconds);

  /// The function is asked now and then while it waits, and ends the wait by giving false.
  Snapshot next(const std::function<bool()>& should_wait);

 private:
  struct Feed {
    Feed(const GpuId& gpu, const Needs& needs) : subscription(gpu, needs) {}
    /// Gives false while the last question is still unanswered.
    bool ask();
    /// Whether the sample has come, after waiting for it until this time.
    bool has_answered_by(double time);

    Subscription subscription;
    std::optional<Subscription::Ticket> pending;
    /// Null while it is pending.
    std::shared_ptr<const Sample> answer;
    double asked_at = 0;
    std::optional<double> usual_seconds;
  };
  [[nodiscard]] double patience_with(const Feed& feed) const;
  [[nodiscard]] Gpu row_of(const Gpu& known, const Sample* sample) const;
  const Reading<KernelLog>& recent_log();

  Request request_;
  double period_seconds_;
  FieldSet sampled_fields_;
  Snapshot known_;
  VersionWatch versions_;
  std::deque<Feed> feeds_;
  std::vector<Gpu> readings_before_;
  Reading<KernelLog> log_;
  double log_is_due_at_ = 0;
};

}  // namespace gpufacts::track
