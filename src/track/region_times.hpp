#pragma once

#include <map>

#include "track/ledger.hpp"

namespace gpufacts::track {

/// What a stream showed at one edge of a region.
struct StreamEdge {
  CUstream_st* stream = nullptr;
  /// Whether it had work left when the host came to the edge.
  bool was_busy = false;
  /// The work was that of blocking streams, which the default stream would have waited for.
  bool is_behind_others = false;
  /// It is the default stream, and the region's thread had no CUDA context, which its first launch would give it.
  bool is_of_other_threads = false;
  /// When it reached the edge, on the steady clock.
  Reading<double> time{};
  /// The same on the GPU's clock, where an event has told it. Only those of one context compare.
  std::optional<double> gpu_time{};
  const void* context = nullptr;
};

/// The region's own stream comes first. Side streams follow only if they were busy.
using StreamEdges = std::vector<StreamEdge>;

/// Whether the region left work of its own on any of these streams.
bool has_queued_work(const StreamEdges& starts, const StreamEdges& ends);

/// Decides when regions ran, from what the streams showed at their edges.
class RegionTimes {
 public:
  explicit RegionTimes(Timing timing) : timing_(timing) {}

  /// Takes a region with the host's times, and gives it with the times to record.
  Reading<EndedRegion> of(EndedRegion region, const StreamEdges& starts, const StreamEdges& ends,
                          const Reading<Peak>& peak);

 private:
  /// What the earlier regions of a name have left queued.
  struct Past {
    Streak work;
    /// The last one's work took longer than its block, which did not sleep.
    bool launches = false;
    bool launches_on_blocking_streams = false;
  };
  Past& past_of(const EndedRegion& region);
  /// Whether it left no work of its own, although its stream was busy.
  bool is_beside_other_work(const EndedRegion& region, const StreamEdges& starts, const StreamEdges& ends);
  /// A step that waits for the GPU waits for earlier work too, whose time is not its own.
  void leave_out_earlier_work(EndedRegion& region, const StreamEdge& start);

  Timing timing_;
  std::map<std::size_t, Past> pasts_;  // by account
};

}  // namespace gpufacts::track
