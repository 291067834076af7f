#include "os/threads.hpp"

#include <pthread.h>

#include <csignal>
#include <thread>

namespace gpufacts {

void with_signals_blocked(const std::function<void()>& start) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  start();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

const Deadline::duration lateness_of_a_wait{};

void pause_until(Deadline time) { std::this_thread::sleep_until(time); }

void name_thread(std::thread& thread, const char* name) { pthread_setname_np(thread.native_handle(), name); }

}  // namespace gpufacts
