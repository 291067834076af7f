#include "os/per_process.hpp"

#include <pthread.h>

namespace gpufacts {

unsigned fork_generation() {
  static std::atomic<unsigned> generation{0};
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation.load(std::memory_order_relaxed);
}

}  // namespace gpufacts
