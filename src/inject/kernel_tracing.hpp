#pragma once

#include "inject/driver_calls.hpp"
#include "inject/record_buffers.hpp"
#include "inject/record_encoder.hpp"

namespace gpufacts::inject {

/// Has CUPTI record kernels and copies, and posts them. A process has one, which is never destroyed.
class KernelTracing {
 public:
  KernelTracing(const Library& cupti, Gate& gate, Channel& channel, Labeller& labeller);

  /// Gives whether it traces now. If not, it has posted why.
  bool start(bool records_ranges);
  /// Gives false if the program's calls left no safe moment by the deadline. All then stays as it was.
  bool switch_to(protocol::Mode mode, Deadline deadline);
  [[nodiscard]] bool is_timing() const { return mode_ != protocol::Mode::counting; }
  /// Posts the records that are complete, and how far they reach. Gives false if some had to stay with CUPTI.
  bool deliver(Deadline deadline);

  /// Gives CUPTI up for good. Without `switches_off`, the kinds of record stay on, for a profiler that may have
  /// enabled them too.
  void step_aside(bool switches_off);
  /// Posts the rest, as the process exits.
  void finish();

  [[nodiscard]] const CallLog& log() const { return log_; }

 private:
  int claim_cupti(bool records_ranges);
  int enable(bool is_on);
  void post_switch(protocol::Mode mode);
  bool flush(std::uint32_t flags, Deadline deadline);
  void post_returned_buffers();
  void follow_clock();

  const Library cupti_;
  Gate& gate_;
  Channel& channel_;
  Labeller& labeller_;
  // Looking these up takes the loader's lock, which a thread that waits at the gate may hold.
  const decltype(cupti::Enable)::Pointer enable_ = cupti::Enable.in(cupti_);
  const decltype(cupti::Disable)::Pointer disable_ = cupti::Disable.in(cupti_);
  const decltype(cupti::FlushAll)::Pointer flush_all_ = cupti::FlushAll.in(cupti_);
  CallLog log_{channel_};
  DriverCalls calls_{cupti_, gate_, log_, labeller_};
  RecordBuffers buffers_;
  std::atomic<protocol::Mode> mode_{protocol::Mode::counting};
  std::atomic<bool> has_ended_{false};

  std::timed_mutex mutex_;  // held around our calls into CUPTI, and for the encoder
  RecordEncoder encoder_{log_};
};

}  // namespace gpufacts::inject
