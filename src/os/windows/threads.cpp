#include "os/threads.hpp"

#include "os/fork_guard.hpp"
#include "os/per_process.hpp"
#include "os/thread_use.hpp"
#include "os/windows/waiting.hpp"

namespace gpufacts {
namespace {

/// MinGW's headers lack it. Windows 10 has it from release 1803 on.
constexpr DWORD high_resolution_timer = 2;
/// A thread's CPU time moves only at the scheduler's ticks, so a shorter span tells nothing.
constexpr double shortest_judged_seconds = 3 * 0.0156;

FileHandle new_timer() {
  FileHandle timer = windows::owned(CreateWaitableTimerExW(nullptr, nullptr, high_resolution_timer, TIMER_ALL_ACCESS));
  return timer.is_open() ? std::move(timer) : windows::owned(CreateWaitableTimerW(nullptr, 0, nullptr));
}

}  // namespace

void windows::wait_until(Deadline deadline, std::vector<HANDLE> handles) {
  using Ticks = std::chrono::duration<std::int64_t, std::ratio<1, 10'000'000>>;
  const Deadline now = Deadline::clock::now();
  if (deadline <= now) return;
  const FileHandle timer = new_timer();
  // A negative time counts from now.
  const LARGE_INTEGER due{.QuadPart = -std::chrono::ceil<Ticks>(deadline - now).count()};
  SetWaitableTimer(native(timer), &due, 0, nullptr, nullptr, 0);
  std::erase(handles, nullptr);
  handles.push_back(native(timer));
  WaitForMultipleObjects(static_cast<DWORD>(handles.size()), handles.data(), 0, INFINITE);
}

const Deadline::duration lateness_of_a_wait = std::chrono::milliseconds(16);

void pause_until(Deadline time) {
  while (Deadline::clock::now() < time) windows::wait_until(time, {});
}

// Ctrl-C comes on a thread of its own.
void with_signals_blocked(const std::function<void()>& start) { start(); }

void name_thread(std::thread& thread, const char* name) { pthread_setname_np(thread.native_handle(), name); }

ThreadUse ThreadUse::of_calling_thread() {
  FILETIME unused{};
  FILETIME kernel{};
  FILETIME user{};
  GetThreadTimes(GetCurrentThread(), &unused, &unused, &kernel, &user);
  return {.thread = std::this_thread::get_id(), .cpu_seconds = windows::seconds_of(kernel) + windows::seconds_of(user)};
}

bool ThreadUse::has_mostly_slept(const ThreadUse& earlier, double seconds) const {
  return thread == earlier.thread && seconds >= shortest_judged_seconds &&
         cpu_seconds - earlier.cpu_seconds < seconds / 2;
}

// Nothing forks here.
ForkGuard::ForkGuard() = default;
ForkGuard::~ForkGuard() = default;
unsigned fork_generation() { return 0; }

}  // namespace gpufacts
