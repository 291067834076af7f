#pragma once

#include <map>

#include "track/ledger.hpp"

namespace gpufacts::track {

/// What a stream showed at one edge of a region.
struct StreamEdge {
  CUstream_st* stream = nullptr;
  /// Of a side stream. Another may get its address once it is destroyed.
  std::uint64_t number = 0;
  /// Whether it had work left when the host came to the edge.
  bool was_busy = false;
  /// It stands for all streams of the context together.
  bool is_whole_context = false;
  /// It is the default stream, and the region's thread had no CUDA context, which its first launch would give it.
  bool is_of_other_threads = false;
  /// When it reached the edge, on the steady clock.
  Reading<double> time{};
  /// The same on the GPU's clock, where an event has told it. Only those of one context compare.
  std::optional<double> gpu_time{};
  const void* context = nullptr;

  [[nodiscard]] bool is_of_the_stream_of(const StreamEdge& other) const {
    return stream == other.stream && number == other.number && is_whole_context == other.is_whole_context;
  }
};

/// The region's own stream comes first. Side streams follow only if they were busy, and the whole context
/// wherever it could be seen.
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
  };
  Past& past_of(const EndedRegion& region);
  /// A step that waits for the GPU waits for earlier work too, whose time is not its own.
  void leave_out_earlier_work(EndedRegion& region, const StreamEdge& start);

  Timing timing_;
  std::map<std::size_t, Past> pasts_;  // by account
};

}  // namespace gpufacts::track
