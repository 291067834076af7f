#pragma once

#include <atomic>
#include <deque>

#include "nvidia/program_events.hpp"
#include "track/gpu_clock.hpp"
#include "track/region_times.hpp"
#include "track/side_streams.hpp"

namespace gpufacts::track {

/// Times regions by CUDA events, and records each once the GPU has passed both of its edges. Only the program's own
/// threads call CUDA here, so that nothing of ours can race with its exit or a reset of its device.
class GpuTimer {
  struct Context;
  struct Mark;

 public:
  /// One edge of a region, in the order of StreamEdges. Empty while the program has no context on this GPU.
  using Marks = std::vector<std::shared_ptr<Mark>>;

  GpuTimer(std::string uuid, Timing timing, Ledger& ledger, KnownPeaks peaks)
      : uuid_(std::move(uuid)), timing_(timing), ledger_(ledger), peaks_(std::move(peaks)), times_(timing) {}

  /// Throws where the program has no context on this GPU, unless it is the default stream.
  void add_stream(CUstream_st* stream, SideStreams::Use use = SideStreams::Use::likely);
  /// The regions that are open still count the work that it has left.
  void remove_stream(CUstream_st* stream);
  /// These two throw where the stream is not of this GPU.
  Marks mark_start(CUstream_st* stream) { return mark(stream, nullptr); }
  /// Takes a region with the host's times.
  void mark_end(EndedRegion region, CUstream_st* stream, Marks starts);
  /// Takes note of the work that the known streams have queued outside any region.
  void look_at_streams();
  void poll();
  /// Polls until the regions of that account which have ended by now are recorded. Gives how many are not.
  std::size_t wait_for(std::size_t account, Deadline deadline);

 private:
  struct Context {
    explicit Context(nvidia::ProgramEvents::Context context) : events(context) {}
    nvidia::ProgramEvents events;
    SideStreams side_streams;
    GpuClock clock;
    double next_anchor = 0;
    /// When a region last began with all known streams idle.
    std::atomic<double> idle_at{-never};
    /// Each event is timed from the one before, since CUDA gives the difference as a mere float.
    nvidia::EventHandle last_event = nullptr;
    double last_gpu_time = 0;
  };
  struct Mark {
    StreamEdge edge;
    std::shared_ptr<Context> context;
    // Until the GPU has passed its event.
    nvidia::EventHandle event = nullptr;
    GpuClock::Event bounds{};
    /// Of an edge's first mark: whether its region looks at the dormant side streams.
    bool has_all_sides = true;
    /// Likewise: the program has paused all looks at side streams.
    bool is_paused = false;
    /// Of a start's first mark, for UnseenWork::Sight.
    double idle_at = never;
    std::uint64_t newest_stream = 0;
  };
  /// The end of the work that a stream had left when it was removed.
  struct LastMark {
    double removed_at;
    std::shared_ptr<Mark> mark;
  };
  struct Waiting {
    EndedRegion region;
    Marks starts;
    Marks ends;
    std::uint64_t number;
  };

  /// Null while the program has none on this GPU.
  std::shared_ptr<Context> find_context();
  /// An end takes its region's starts.
  Marks mark(CUstream_st* stream, const Marks* starts);
  static void note_start(const Marks& starts);
  std::shared_ptr<Mark> mark_own_stream(const std::shared_ptr<Context>& context, nvidia::ProgramEvents::Access& access,
                                        StreamEdge edge, bool is_start);
  /// Null where it has no work.
  std::shared_ptr<Mark> mark_side_stream(const std::shared_ptr<Context>& context, nvidia::ProgramEvents::Access& access,
                                         SideStreams::Side side);
  /// Of those that have work. Nothing while there are some, and they must be left alone.
  std::optional<Marks> mark_side_streams(const std::shared_ptr<Context>& context, nvidia::ProgramEvents::Access& access,
                                         bool with_dormant);
  /// Null where it cannot be seen.
  std::shared_ptr<Mark> mark_whole_context(const std::shared_ptr<Context>& context,
                                           nvidia::ProgramEvents::Access& access);
  /// An anchor is recorded on a stream of our own, where it waits for nothing.
  std::shared_ptr<Mark> record_event(const std::shared_ptr<Context>& context, nvidia::ProgramEvents::Access& access,
                                     StreamEdge edge, bool is_anchor);
  /// Gives whether the GPU has passed it, or never will.
  static bool try_to_place(Mark& mark, nvidia::ProgramEvents::Access& access);
  void place_marks();
  void add_removed_streams(Marks& ends, double start);
  /// Whether a region that has ended with these marks may have put work on a stream that none of them is of.
  [[nodiscard]] bool may_have_used_unknown_streams(const Marks& ends) const;
  /// Gives false while the GPU has not passed it, or the peak for its FLOPs is being looked up.
  bool try_to_record(const Waiting& waiting);
  void record_passed();

  const std::string uuid_;
  const Timing timing_;
  Ledger& ledger_;
  const KnownPeaks peaks_;
  std::atomic<int> ordinal_{-1};
  std::atomic<double> next_look_for_cuda_{0};
  std::atomic<bool> knows_all_streams_{false};

  std::mutex mutex_;
  RegionTimes times_;
  std::deque<std::shared_ptr<Context>> contexts_;
  std::deque<std::shared_ptr<Mark>> unplaced_;
  std::vector<LastMark> last_marks_;
  std::deque<Waiting> waiting_;
  std::uint64_t added_ = 0;
};

}  // namespace gpufacts::track
