#pragma once

#include "analysis/health/evidence.hpp"
#include "events/allocation_watch.hpp"
#include "events/check_events.hpp"
#include "events/event_command.hpp"
#include "events/gpu_events.hpp"
#include "events/moment_source.hpp"
#include "events/process_events.hpp"
#include "events/write_queue.hpp"
#include "events/xid_events.hpp"

namespace gpufacts::events {

/// Turns what `serve` sees into moments and events, for a history, a user's command, or both.
class FlightRecorder {
 public:
  struct Options {
    std::optional<WriteQueue> history{};
    std::optional<EventCommand> command{};
    double idle_after_seconds = 0;
    health::Criteria criteria{};
  };
  FlightRecorder(Options options, const Request& chosen, const track::Needs& sampled);

  /// Call it at the start of each second. It waits for nothing.
  void look(const std::vector<LiveGpu>& gpus, const LiveHost& host);
  void finish();
  /// What the history holds from earlier in this boot.
  [[nodiscard]] std::vector<EarlierFailure> earlier_failures() const;

 private:
  struct Watch {
    ProcessEvents processes;
    GpuEvents gpu{};
    XidEvents xids{};
  };

  Options options_;
  MomentSource moments_;
  std::map<std::int64_t, Watch> watches_;  // by the GPU's index
  NewLogLines log_lines_;
  CheckEvents checks_;
  AllocationWatch allocations_;
  std::int64_t moments_seen_ = 0;
};

}  // namespace gpufacts::events
