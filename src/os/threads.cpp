#include "os/threads.hpp"

#include <pthread.h>

#include <csignal>
#include <system_error>
#include <thread>

#include <gpufacts/error.hpp>

namespace gpufacts {

void start_detached(std::function<void()> work) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::string failure;
  try {
    std::thread([work = std::move(work)] {
      try {
        work();
      } catch (const std::exception&) {
        // Whoever waits for the work has a deadline.
      }
    }).detach();
  } catch (const std::system_error& error) {
    failure = error.what();
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!failure.empty()) throw Error(ErrorCode::failed, "cannot start a thread: " + failure);
}

void name_calling_thread(const char* name) { pthread_setname_np(pthread_self(), name); }

}  // namespace gpufacts
