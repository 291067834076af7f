#include "os/worker.hpp"

#include <set>

#include "os/per_process.hpp"
#include "os/threads.hpp"

namespace gpufacts {
namespace {

struct Registry {
  std::mutex mutex;
  std::multiset<std::string> stuck_subjects;
};

}  // namespace

// Guarded by the registry's mutex.
struct Worker::State {
  std::string subject;
  std::condition_variable ended;
  bool has_ended = false;
  bool is_abandoned = false;
  std::exception_ptr failure;
};

Worker::Worker(const std::string& subject, std::function<void()> work) : state_(std::make_shared<State>()) {
  auto& registry = per_process<Registry>();
  state_->subject = subject;
  {
    const std::lock_guard lock(registry.mutex);
    state_->is_abandoned = registry.stuck_subjects.contains(subject);
    if (state_->is_abandoned) return;
  }
  start_detached([&registry, state = state_, work = std::move(work)] {
    std::exception_ptr failure;
    try {
      work();
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    const std::lock_guard lock(registry.mutex);
    if (state->is_abandoned) registry.stuck_subjects.erase(registry.stuck_subjects.find(state->subject));
    state->failure = std::move(failure);
    state->has_ended = true;
    state->ended.notify_all();
  });
}

bool Worker::wait(Deadline deadline) {
  auto& registry = per_process<Registry>();
  std::unique_lock lock(registry.mutex);
  if (state_->is_abandoned) return false;
  if (!state_->ended.wait_until(lock, deadline, [&] { return state_->has_ended; })) {
    state_->is_abandoned = true;
    registry.stuck_subjects.insert(state_->subject);
    return false;
  }
  if (state_->failure) std::rethrow_exception(state_->failure);
  return true;
}

}  // namespace gpufacts
