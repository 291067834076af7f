#pragma once

#include <deque>

#include "track/sampler.hpp"
#include "track/version_watch.hpp"

namespace gpufacts::track {

/// Snapshots of the same GPUs, one after another, from their samplers. A GPU that is late holds up no other for long.
class SnapshotSeries {
 public:
  /// Reads what no sampler can: the system, the chosen GPUs, and what only CUDA knows. Throws as collect() does.
  explicit SnapshotSeries(const Request& request);

  /// The function is asked now and then while it waits, and ends the wait by giving false.
  Snapshot next(const std::function<bool()>& should_wait);

 private:
  struct Feed {
    Feed(const GpuId& gpu, const Needs& needs) : subscription(gpu, needs) {}
    void ask();
    /// Null if it is late.
    std::shared_ptr<const Sample> await(const std::function<bool()>& should_wait);

    Subscription subscription;
    std::optional<Subscription::Ticket> pending;
    double asked_at = 0;
    std::optional<double> usual_seconds;
  };
  [[nodiscard]] Gpu row_of(const Gpu& known, const Sample* sample) const;

  Request request_;
  FieldSet sampled_fields_;
  Snapshot known_;
  VersionWatch versions_;
  std::deque<Feed> feeds_;
};

}  // namespace gpufacts::track
