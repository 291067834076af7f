#pragma once

#include "collect/host_load.hpp"
#include "top/earlier_idleness.hpp"
#include "top/feed.hpp"
#include "track/driver_source.hpp"
#include "track/version_watch.hpp"

namespace gpufacts::top {

/// This machine's driver.
class LocalFeed : public Feed {
 public:
  /// A GPU counts as hung only once it has had the timeout for its first sample.
  LocalFeed(const Snapshot& machine, double interval, double timeout_seconds);

  Watched look();
  void refresh(Scene& scene) override;
  bool wait(Deadline deadline) override;
  void set_interval(double seconds) override;

 private:
  System system_;
  HostLoad host_load_;  // before the source, whose start then gives its first share a span
  track::DriverSource source_;
  track::Monitor monitor_;
  track::VersionWatch versions_;
  EarlierIdleness earlier_idleness_;
};

}  // namespace gpufacts::top
