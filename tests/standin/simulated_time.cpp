// A simulated clock. It stands still while any thread of the process or of its descendants can run, and otherwise
// jumps to the next time that one of them waits for. So a busy machine changes no figure, and waiting costs no time.
//
// It replaces libc's clocks and timed waits, and passes them on until `simulate_time` is called. Preloaded with
// STANDIN_TIME=simulated, it calls that itself. A descendant that inherits both shares the clock for its sleeps only.
//
// It takes no lock, since TSan would take that for an order between the threads under test.
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#include "sleeping_threads.hpp"
#include "standin.hpp"

namespace standin {
namespace {

using Nanoseconds = std::int64_t;
constexpr Nanoseconds second = 1'000'000'000;
/// Reading the clock takes this long, so that no two readings are equal.
constexpr Nanoseconds tick = 100;
constexpr std::array simulated_clocks{CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_BOOTTIME};
constexpr const char* variable = "STANDIN_TIME";

Nanoseconds nanoseconds_of(const timespec& time) { return time.tv_sec * second + time.tv_nsec; }
timespec timespec_of(Nanoseconds time) { return {time / second, time % second}; }

/// libc's own, past a sanitizer's.
template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD), name));
}
auto* const real_clock_gettime = real<int(clockid_t, timespec*)>("clock_gettime");
auto* const real_clock_nanosleep = real<int(clockid_t, int, const timespec*, timespec*)>("clock_nanosleep");
auto* const real_ppoll = real<int(pollfd*, nfds_t, const timespec*, const sigset_t*)>("ppoll");
auto* const real_broadcast = real<int(pthread_cond_t*)>("pthread_cond_broadcast");
auto* const real_wait = real<int(pthread_cond_t*, pthread_mutex_t*)>("pthread_cond_wait");
auto* const real_clockwait =
    real<int(pthread_cond_t*, pthread_mutex_t*, clockid_t, const timespec*)>("pthread_cond_clockwait");

/// One thread's timed wait, which is on a condition, in a poll, or else on `state`.
struct Alarm {
  enum State : std::uint32_t { unused, taken, set, rung };
  std::atomic<State> state;
  Nanoseconds time;
  pthread_cond_t* condition;
  int event;

  void ring() {
    // Once woken, the thread may use this alarm for another wait.
    pthread_cond_t* const its_condition = condition;
    const int its_event = event;
    if (State expected = set; !state.compare_exchange_strong(expected, rung)) return;
    if (its_condition != nullptr) real_broadcast(its_condition);
    const std::uint64_t one = 1;
    if (its_event >= 0) syscall(SYS_write, its_event, &one, sizeof one);
    syscall(SYS_futex, &state, FUTEX_WAKE, 1);
  }
};

/// Descendants map it too.
struct Clock {
  std::atomic<Nanoseconds> elapsed;
  std::array<Nanoseconds, CLOCK_BOOTTIME + 1> start;
  std::array<Alarm, 256> alarms;
};

std::atomic<Clock*> shared_clock;
/// False in descendants.
std::atomic<bool> keeps_the_clock;
/// Threads in `write`, which may wait for the test to read.
std::atomic<int> writers;

Clock& the_clock() { return *shared_clock; }
bool is_simulated(clockid_t clock) { return keeps_the_clock && std::ranges::count(simulated_clocks, clock) > 0; }
Nanoseconds start_of(clockid_t clock) { return the_clock().start.at(static_cast<std::size_t>(clock)); }

class TimedWait {
 public:
  explicit TimedWait(Nanoseconds time, pthread_cond_t* condition = nullptr, int event = -1) : alarm_(unused_alarm()) {
    alarm_.time = time;
    alarm_.condition = condition;
    alarm_.event = event;
    alarm_.state = Alarm::set;
  }
  TimedWait(const TimedWait&) = delete;
  ~TimedWait() { alarm_.state = Alarm::unused; }

  /// False if a signal came first.
  bool sleep() {
    while (alarm_.state == Alarm::set) {
      if (syscall(SYS_futex, &alarm_.state, FUTEX_WAIT, Alarm::set, nullptr) != 0 && errno == EINTR) return false;
    }
    return true;
  }

 private:
  static Alarm& unused_alarm() {
    for (Alarm& alarm : the_clock().alarms) {
      if (Alarm::State expected = Alarm::unused; alarm.state.compare_exchange_strong(expected, Alarm::taken))
        return alarm;
    }
    std::fputs("simulated time: too many threads wait\n", stderr);
    std::abort();
  }

  Alarm& alarm_;
};

/// Gives whether there was one.
bool ring_the_next_alarm() {
  Clock& clock = the_clock();
  Alarm* next = nullptr;
  for (Alarm& alarm : clock.alarms) {
    if (alarm.state == Alarm::set && (next == nullptr || alarm.time < next->time)) next = &alarm;
  }
  if (next == nullptr) return false;
  clock.elapsed += std::max<Nanoseconds>(next->time - clock.elapsed, 0);
  next->ring();
  return true;
}

[[noreturn]] void keep_the_clock() {
  constexpr Nanoseconds shortest_pause = 50'000;
  constexpr Nanoseconds longest_pause = 5'000'000;
  for (Nanoseconds pause = shortest_pause;;) {
    const timespec span = timespec_of(pause);
    real_clock_nanosleep(CLOCK_MONOTONIC, 0, &span, nullptr);
    const bool has_rung = do_all_other_threads_sleep() && writers == 0 && ring_the_next_alarm();
    pause = has_rung ? shortest_pause : std::min(2 * pause, longest_pause);
  }
}

Clock* mapped(int file) {
  void* memory = mmap(nullptr, sizeof(Clock), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory != MAP_FAILED) return static_cast<Clock*>(memory);
  std::perror("simulated time");
  std::abort();
}

/// The variable holds "simulated", or in a descendant the path of the clock.
struct Start {
  Start() {
    const char* value = std::getenv(variable);
    if (value == nullptr) return;
    if (std::strcmp(value, "simulated") == 0) {
      simulate_time();
    } else {
      shared_clock = mapped(open(value, O_RDWR | O_CLOEXEC));
    }
  }
} const start_when_loaded;

int sleep_until(Nanoseconds time, timespec* left) {
  if (time <= the_clock().elapsed || TimedWait(time).sleep()) return 0;
  if (left != nullptr) *left = timespec_of(std::max<Nanoseconds>(time - the_clock().elapsed, 0));
  return EINTR;
}

}  // namespace

void simulate_time() {
  if (keeps_the_clock) return;
  const int file = memfd_create("simulated time", MFD_CLOEXEC);
  Clock* clock = mapped(ftruncate(file, sizeof(Clock)) == 0 ? file : -1);
  for (const clockid_t id : simulated_clocks) {
    timespec now{};
    clock_gettime(id, &now);
    clock->start.at(static_cast<std::size_t>(id)) = nanoseconds_of(now);
  }
  setenv(variable, ("/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file)).c_str(), 1);
  shared_clock = clock;
  keeps_the_clock = true;
  pthread_atfork(nullptr, nullptr, [] { keeps_the_clock = false; });

  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  std::thread keeper(keep_the_clock);
  // It passes for one of the driver's threads, and not the program's.
  pthread_setname_np(keeper.native_handle(), "cuda-EvtHandlr");
  keeper.detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace standin

using namespace standin;

extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  // A sanitizer reads the clock before this library has started.
  if (real_clock_gettime == nullptr) return static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (!is_simulated(clock)) return real_clock_gettime(clock, time);
  *time = timespec_of(start_of(clock) + (the_clock().elapsed += tick));
  return 0;
}

extern "C" int clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* left) {
  const bool is_relative = (flags & TIMER_ABSTIME) == 0;
  if (is_relative && shared_clock != nullptr) return sleep_until(the_clock().elapsed + nanoseconds_of(*time), left);
  if (is_simulated(clock)) return sleep_until(nanoseconds_of(*time) - start_of(clock), nullptr);
  return real_clock_nanosleep(clock, flags, time, left);
}

extern "C" int nanosleep(const timespec* span, timespec* left) {
  const int error = clock_nanosleep(CLOCK_MONOTONIC, 0, span, left);
  if (error == 0) return 0;
  errno = error;
  return -1;
}

extern "C" int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                                      const timespec* deadline) {
  if (!is_simulated(clock)) return real_clockwait(condition, mutex, clock, deadline);
  const Nanoseconds time = nanoseconds_of(*deadline) - start_of(clock);
  if (time > the_clock().elapsed) {
    const TimedWait wait(time, condition);
    real_wait(condition, mutex);
  }
  return time > the_clock().elapsed ? 0 : ETIMEDOUT;
}

extern "C" int ppoll(pollfd* inputs, nfds_t count, const timespec* span, const sigset_t* mask) {
  if (!keeps_the_clock || span == nullptr || nanoseconds_of(*span) == 0) return real_ppoll(inputs, count, span, mask);
  std::vector<pollfd> all(inputs, inputs + count);
  const int event = eventfd(0, EFD_CLOEXEC);
  all.push_back({.fd = event, .events = POLLIN, .revents = 0});
  const TimedWait wait(the_clock().elapsed + nanoseconds_of(*span), nullptr, event);
  const int ready = real_ppoll(all.data(), all.size(), nullptr, mask);
  close(event);
  std::copy_n(all.begin(), count, inputs);
  return all.back().revents != 0 ? ready - 1 : ready;
}

extern "C" int poll(pollfd* inputs, nfds_t count, int milliseconds) {
  const timespec span = timespec_of(milliseconds * (second / 1000));
  return ppoll(inputs, count, milliseconds < 0 ? nullptr : &span, nullptr);
}

extern "C" ssize_t write(int file, const void* bytes, size_t count) {
  ++writers;
  const ssize_t written = syscall(SYS_write, file, bytes, count);
  --writers;
  return written;
}
