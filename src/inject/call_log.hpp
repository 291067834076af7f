#pragma once

#include <pthread.h>

#include <deque>
#include <map>
#include <vector>

#include "inject/channel.hpp"
#include "model/kernel_kind.hpp"

namespace gpufacts::inject {

/// Numbers and posts the program's launches, copies, waits and allocations. It runs all the time, so a thread of the
/// program only appends to a list, and the tracer's thread does the rest.
class CallLog {
 public:
  /// A call that returns sooner than this has held nothing up.
  static constexpr std::int64_t shortest_hold_nanoseconds = 25'000;

  struct Call {
    CallKind kind;
    const char* function;
    /// The kernel or the graph that it launches, or null.
    const void* handle;
    const char* kernel;
    std::uint32_t correlation;
    std::int64_t start;
    std::int64_t end;
  };
  struct Launcher {
    double launches = 0;  ///< Of late: old ones count less, once other threads launch.
    clockid_t cpu_clock = 0;
  };

  explicit CallLog(Channel& channel) : channel_(channel) {}

  /// On the thread that made the call. Gives its number, from 1 on.
  std::int64_t add(const Call& call);
  /// For when a module is unloaded, since the next may get its kernels' handles.
  void forget_handles();
  [[nodiscard]] std::map<pthread_t, Launcher> launchers() const;

  // For one thread at a time.
  void post();
  /// Of a recent call that was posted, or 0.
  [[nodiscard]] std::int64_t number_of(std::uint32_t correlation) const;

 private:
  struct Entry {
    std::int64_t start;
    std::int64_t end;
    pthread_t thread;
    clockid_t cpu_clock;
    std::uint32_t symbol;
    std::uint32_t correlation;
    CallKind kind;
  };

  std::uint32_t symbol_of(const Call& call);
  void count_launchers(const std::vector<Entry>& entries);
  void remember(const Entry& entry, std::int64_t number);

  Channel& channel_;
  std::unordered_map<std::uint32_t, std::int64_t> numbers_;  // by correlation id
  std::deque<std::uint32_t> remembered_;
  std::vector<Entry> posted_entries_;

  mutable std::mutex launchers_mutex_;
  std::map<pthread_t, Launcher> launchers_;

  std::mutex mutex_;  // for the rest
  std::vector<Entry> entries_;
  std::int64_t count_ = 0;
  Ids symbols_;
  std::unordered_map<const void*, std::uint32_t> symbols_by_handle_;
};

}  // namespace gpufacts::inject
