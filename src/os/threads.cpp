#include "os/threads.hpp"

#include <pthread.h>

#include <system_error>
#include <thread>

#include <gpufacts/error.hpp>

namespace gpufacts {

void start_detached(const char* name, std::function<void()> work) {
  std::string failure;
  with_signals_blocked([&] {
    try {
      std::thread thread([work = std::move(work)] {
        try {
          work();
        } catch (const std::exception&) {
          // Whoever waits for the work has a deadline.
        }
      });
      pthread_setname_np(thread.native_handle(), name);
      thread.detach();
    } catch (const std::system_error& error) {
      failure = error.what();
    }
  });
  if (!failure.empty()) throw Error(ErrorCode::failed, "cannot start a thread: " + failure);
}

}  // namespace gpufacts
