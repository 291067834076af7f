#pragma once

#include <optional>
#include <string>

#include "base/wait.hpp"

// What a thread of another process is doing, by the kernel's account. None of it stops that thread.
namespace gpufacts {

struct ThreadWait {
  Wait wait = Wait::unknown;
  std::string file{};        ///< That it waits for, where that is known.
  bool has_timeout = false;  ///< Of a wait for a lock.
};
ThreadWait wait_of(std::int64_t pid, std::int64_t thread);

/// How often the thread has got a CPU. It stands still while the thread sleeps.
std::optional<std::int64_t> turns_of(std::int64_t pid, std::int64_t thread);
/// For how long it has had a CPU in all.
std::optional<double> run_seconds_of(std::int64_t pid, std::int64_t thread);
/// Our number for a thread that has this one in its own namespace.
std::optional<std::int64_t> thread_numbered(std::int64_t pid, std::int64_t own_number);

}  // namespace gpufacts
