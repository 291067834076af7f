#pragma once

#include <atomic>
#include <deque>

#include "nvidia/program_events.hpp"
#include "track/gpu_clock.hpp"
#include "track/ledger.hpp"

namespace gpufacts::track {

/// Times regions by CUDA events, and records each once the GPU has passed both of its edges. Only the program's own
/// threads call CUDA here, so that nothing of ours can race with its exit or a reset of its device.
class GpuTimer {
  struct Context;

 public:
  struct Edge {
    /// On the steady clock. Nothing while the GPU has not passed it.
    std::optional<Reading<double>> time{};
    GpuClock::Event bounds{};
    std::shared_ptr<Context> context{};
    nvidia::EventHandle event = nullptr;
    CUstream_st* stream = nullptr;

    [[nodiscard]] bool has_failed() const { return time && !*time; }
  };

  GpuTimer(std::string uuid, Ledger& ledger) : uuid_(std::move(uuid)), ledger_(ledger) {}

  /// Throws where the GPU or the stream is not the program's.
  std::shared_ptr<Edge> mark(CUstream_st* stream);
  /// Takes a region without its times.
  void add(const EndedRegion& region, std::shared_ptr<Edge> start, std::shared_ptr<Edge> end);
  void poll();
  /// Polls until the regions of that account which have ended by now are recorded. Gives how many are not.
  std::size_t wait_for(std::size_t account, Deadline deadline);

 private:
  struct Context {
    explicit Context(nvidia::ProgramEvents::Context context) : events(context) {}
    nvidia::ProgramEvents events;
    GpuClock clock;
    double next_anchor = 0;
    /// Each event is timed from the one before, since CUDA gives the difference as a mere float.
    nvidia::EventHandle last_event = nullptr;
    double last_gpu_time = 0;
  };
  struct Waiting {
    EndedRegion region;
    std::shared_ptr<Edge> start;
    std::shared_ptr<Edge> end;
    std::uint64_t number;
  };

  /// Null while the program has none on this GPU.
  std::shared_ptr<Context> find_context();
  /// Gives whether the GPU has passed it, or never will.
  static bool try_to_place(Edge& edge, nvidia::ProgramEvents::Access& access);
  void place_edges();
  void record(const Waiting& waiting);
  void record_passed();

  const std::string uuid_;
  Ledger& ledger_;
  std::atomic<int> ordinal_{-1};

  std::mutex mutex_;
  std::deque<std::shared_ptr<Context>> contexts_;
  std::deque<std::shared_ptr<Edge>> unplaced_;
  std::deque<Waiting> waiting_;
  std::uint64_t added_ = 0;
};

}  // namespace gpufacts::track
