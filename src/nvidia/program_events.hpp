#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <gpufacts/reading.hpp>

#include "nvidia/handles.hpp"

struct CUstream_st;

namespace gpufacts::nvidia {

/// Null for `cudaStreamLegacy`, which is another name of the default stream.
CUstream_st* by_its_usual_name(CUstream_st* stream);

/// Our timing events in one of the program's own CUDA contexts, which the program may destroy at any time.
/// No call waits for the GPU, or disturbs the capture of a graph.
class ProgramEvents {
 public:
  struct Context {
    ContextHandle handle;
    /// Tells it from a later context at the same address. Drivers before 525 give none, so no event is safe there.
    std::optional<unsigned long long> id;

    bool operator==(const Context&) const = default;
  };
  /// The calling thread's context on that device, or else the device's primary one. It creates none.
  static std::optional<Context> context_on(int ordinal);

  /// Lets the calling thread use the events, for as long as it lives.
  class Access {
   public:
    explicit Access(ProgramEvents& events);
    Access(const Access&) = delete;
    Access& operator=(const Access&) = delete;
    ~Access();

    /// Of a stream that the calling thread may launch on. Missing while it captures a graph.
    Reading<bool> is_busy(CUstream_st* stream);
    /// Of a stream on which another thread may begin a capture at any moment.
    bool has_work(CUstream_st* stream);
    /// Throws if the stream is not of this context.
    Reading<EventHandle> record(CUstream_st* stream);
    /// On a stream of our own, where it waits for none of the program's work.
    Reading<EventHandle> record_at_once();
    /// Whether any stream of the context has work. Nothing where asking could harm the program.
    std::optional<bool> context_has_work();
    /// It passes after all of that work. Only after context_has_work() has answered.
    Reading<EventHandle> record_for_context();
    /// Nothing while it captures a graph, which asking could spoil.
    [[nodiscard]] std::optional<std::uint64_t> id_of(CUstream_st* stream) const;
    /// Whether the program may have made more.
    [[nodiscard]] bool has_more_streams_than(std::uint64_t count) const;
    Reading<bool> has_passed(EventHandle event) const;
    /// Of two that have passed, in either order.
    [[nodiscard]] static Reading<double> seconds_between(EventHandle first, EventHandle second);
    void give_back(EventHandle event);

   private:
    friend class ProgramEvents;
    Reading<EventHandle> take_event(std::vector<EventHandle>& unused, unsigned flags);
    /// Takes a call that records the event, and gives its status.
    Reading<EventHandle> record_by(const std::function<int(EventHandle)>& record);
    /// Takes a call that records an event without a time, and gives whether that is pending.
    bool is_pending(const std::function<bool(EventHandle)>& record);
    /// The stream itself, or ours in place of the default one.
    Reading<StreamHandle> usable(CUstream_st* stream);
    Reading<StreamHandle> own_stream(StreamHandle& stream, unsigned flags);

    ProgramEvents& events_;
    std::optional<Missing> trouble_;
    bool has_pushed_ = false;
    int capture_mode_;
  };

  explicit ProgramEvents(Context context) : context_(context) {}
  ProgramEvents(const ProgramEvents&) = delete;
  ProgramEvents& operator=(const ProgramEvents&) = delete;
  ~ProgramEvents();

  [[nodiscard]] const Context& context() const { return context_; }

 private:
  const Context context_;
  std::mutex mutex_;
  std::vector<EventHandle> all_;
  std::vector<EventHandle> unused_;
  std::vector<EventHandle> unused_probes_;  // they have no time, so they put nothing on a stream
  StreamHandle free_stream_ = nullptr;      // it waits for no other
  StreamHandle blocking_stream_ = nullptr;  // it waits for the default stream's own work
  StreamHandle capture_stream_ = nullptr;   // for empty captures
};

}  // namespace gpufacts::nvidia
