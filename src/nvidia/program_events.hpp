#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <gpufacts/reading.hpp>

#include "nvidia/handles.hpp"

struct CUstream_st;

namespace gpufacts::nvidia {

/// Our timing events in one of the program's own CUDA contexts, which the program may destroy at any time.
/// No call waits for the GPU, or disturbs the capture of a graph.
class ProgramEvents {
 public:
  struct Context {
    ContextHandle handle;
    unsigned long long id;  ///< Tells it from a later context at the same address.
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

    /// Throws if the stream is not of this context.
    Reading<EventHandle> record(CUstream_st* stream);
    /// On a stream of our own, where it waits for none of the program's work.
    Reading<EventHandle> record_at_once();
    Reading<bool> has_passed(EventHandle event) const;
    /// Of two that have passed, in either order.
    [[nodiscard]] static Reading<double> seconds_between(EventHandle first, EventHandle second);
    void give_back(EventHandle event);

   private:
    friend class ProgramEvents;
    Reading<EventHandle> record_on(StreamHandle stream);

    ProgramEvents& events_;
    std::optional<Missing> trouble_;
    bool has_pushed_ = false;
    int capture_mode_;
  };

  explicit ProgramEvents(Context context) : context_(context) {}
  ProgramEvents(const ProgramEvents&) = delete;
  ProgramEvents& operator=(const ProgramEvents&) = delete;
  ~ProgramEvents();

  [[nodiscard]] unsigned long long context_id() const { return context_.id; }

 private:
  const Context context_;
  std::mutex mutex_;
  std::vector<EventHandle> all_;
  std::vector<EventHandle> unused_;
  StreamHandle own_stream_ = nullptr;
};

}  // namespace gpufacts::nvidia
