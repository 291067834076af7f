#include "os/threads.hpp"

#include <system_error>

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
      name_thread(thread, name);
      thread.detach();
    } catch (const std::system_error& error) {
      failure = error.what();
    }
  });
  if (!failure.empty()) throw Error(ErrorCode::failed, "cannot start a thread: " + failure);
}

}  // namespace gpufacts
