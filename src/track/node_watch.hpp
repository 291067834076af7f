#pragma once

#include <deque>

#include "collect/request.hpp"
#include "model/live_host.hpp"
#include "os/worker.hpp"

namespace gpufacts::track {

/// Keeps what sysfs and the kernel's log tell of the host up to date, in a command that runs for long.
class NodeWatch {
 public:
  /// The host's snapshot is the first reading, made by this request.
  NodeWatch(Request request, LiveHost& host);

  /// It never waits for an adapter, so a new reading of those shows at a later call.
  void refresh();

 private:
  void read_what_cannot_hang();
  void take_in(Node node);
  void refresh_pairs();

  const Request request_;
  LiveHost& host_;
  double started_at_ = steady_seconds();  // of the newest reading
  std::optional<Job<Node>> job_;
  double pairs_started_at_ = steady_seconds();
  std::optional<Job<std::vector<Pair>>> pairs_job_;
  /// Those of the last minute, with their times.
  std::deque<std::pair<double, Node>> nodes_;
};

}  // namespace gpufacts::track
