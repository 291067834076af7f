#pragma once

#include "track/driver_source.hpp"
#include "track/node_watch.hpp"
#include "track/version_watch.hpp"

namespace gpufacts::track {

/// Follows a whole machine for long, whatever its driver does. While that is down, the host's snapshot has the problem.
/// A GPU has the request's time-out for its first sample.
class MachineWatch {
 public:
  /// Reads the machine for the first time. It throws only for a selection that names no GPU.
  explicit MachineWatch(Request request);
  MachineWatch(const MachineWatch&) = delete;
  MachineWatch& operator=(const MachineWatch&) = delete;

  /// It must come before the first look, and waits at most a second.
  void start_sampling(const Needs& needs);
  /// Calls the function after each new sample. It never waits for the driver.
  const std::vector<LiveGpu>& look(const std::function<void(const LiveGpu&)>& after_each);
  [[nodiscard]] LiveHost& host() { return host_; }

 private:
  void follow_gpus(DriverSource::Start start);
  void search_for_gpus();

  const Request request_;
  Needs needs_;
  LiveHost host_;
  NodeWatch node_;
  VersionWatch versions_;
  std::optional<DriverSource> source_;
  std::optional<Monitor> monitor_;
  std::optional<Job<Snapshot>> search_;
  Backoff search_retry_;
};

}  // namespace gpufacts::track
