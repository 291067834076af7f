#pragma once

#include <functional>
#include <thread>

#include "base/time.hpp"

namespace gpufacts {

/// Starts a thread that nobody joins, since a driver call may never return. It takes none of the program's signals,
/// and an exception ends only the thread. It has its name when this returns.
void start_detached(const char* name, std::function<void()> work);

/// Calls the function while no signal can reach this thread, so that a thread which it starts takes none.
void with_signals_blocked(const std::function<void()>& start);

/// Windows' usual sleep is up to 16 ms late, and these are not.
void pause_until(Deadline time);
inline void pause_for(Deadline::duration span) { pause_until(Deadline::clock::now() + span); }

/// How late the wait of a condition variable may end.
extern const Deadline::duration lateness_of_a_wait;

/// For `top -H` and debuggers.
void name_thread(std::thread& thread, const char* name);
/// Those of the threads which call the driver for a library's caller. They never capture a CUDA graph.
inline constexpr const char* name_of_workers = "gpufacts-work";
inline constexpr const char* name_of_samplers = "gpufacts-sample";

}  // namespace gpufacts
