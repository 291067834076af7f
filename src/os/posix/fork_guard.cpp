#include "os/fork_guard.hpp"

#include <pthread.h>

#include <atomic>
#include <thread>

namespace gpufacts {
namespace {

std::atomic<int> threads_in_driver{0};
std::atomic<int> forks_under_way{0};

void pause_briefly() { std::this_thread::sleep_for(std::chrono::microseconds(200)); }

void before_fork() {
  ++forks_under_way;
  // A hung driver must not hang the fork.
  constexpr int most_pauses = 250;
  for (int pause = 0; pause < most_pauses && threads_in_driver > 0; ++pause) pause_briefly();
}

void after_fork_in_child() {
  forks_under_way = 0;
  threads_in_driver = 0;
}

}  // namespace

ForkGuard::ForkGuard() {
  [[maybe_unused]] static const int registered = pthread_atfork(
      before_fork, [] { --forks_under_way; }, after_fork_in_child);
  for (++threads_in_driver; forks_under_way > 0; ++threads_in_driver) {
    --threads_in_driver;
    pause_briefly();
  }
}

ForkGuard::~ForkGuard() { --threads_in_driver; }

}  // namespace gpufacts
