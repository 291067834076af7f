#pragma once

#include <pthread.h>

#include "inject/channel.hpp"
#include "inject/record_encoder.hpp"
#include "inject/wait_records.hpp"

namespace gpufacts::inject {

/// Has CUPTI record kernels, copies and waits, and posts them. A process has one, which is never destroyed.
class KernelTracing {
 public:
  KernelTracing(const Library& cupti, Channel& channel);

  /// Gives whether it traces now. If not, it has posted why.
  bool start();
  void switch_to(bool is_on);
  [[nodiscard]] bool is_on() const { return is_on_; }
  /// Posts the records that are complete, and how far they reach.
  void deliver();

  /// Hands CUPTI back for good, to a profiler that the calling thread is about to start.
  void step_aside();
  /// Makes no further call, since another profiler has CUPTI already.
  void abandon();
  /// Posts the rest, as the process exits.
  void finish();

  /// By thread, how many kernels it has launched of late.
  [[nodiscard]] std::map<pthread_t, double> launchers() const;

 private:
  struct Loan {
    std::int64_t time;
    pthread_t thread;
  };

  void lend_buffer(std::uint8_t** buffer, std::size_t* size);
  void take_buffer(std::uint8_t* buffer, std::size_t valid_size);
  int enable(bool is_on);
  void post_switch(bool is_on);
  void flush(std::uint32_t flags);
  void follow_clock();
  [[nodiscard]] std::optional<std::int64_t> oldest_loan() const;

  const Library cupti_;
  Channel& channel_;

  std::timed_mutex calls_mutex_;  // held around our calls into CUPTI, which calls us back
  WaitRecords waits_{cupti_};
  bool has_ended_ = false;
  std::atomic<bool> is_on_{false};

  mutable std::mutex mutex_;  // for the rest
  RecordEncoder encoder_;
  std::map<const std::uint8_t*, Loan> loans_;
  std::map<pthread_t, double> launchers_;
  std::size_t buffer_size_;
};

}  // namespace gpufacts::inject
