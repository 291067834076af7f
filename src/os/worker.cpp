#include "os/worker.hpp"

#include <algorithm>
#include <condition_variable>
#include <vector>

#include "os/per_process.hpp"

namespace gpufacts {

void Heartbeat::beat() {
  if (is_cancelled_) throw Cancelled();
  last_beat_ = steady_seconds();
}

void Heartbeat::begin(std::string activity, double done) {
  progress_.update([&](Progress& progress) { progress = {std::move(activity), done}; });
  beat();
}

struct Worker::State {
  std::string subject;
  double timeout_seconds = 0;
  bool was_refused = false;
  Heartbeat heartbeat;

  // Guarded by the registry's mutex.
  std::condition_variable ended;
  bool has_ended = false;
  std::exception_ptr failure;

  [[nodiscard]] bool is_hung() const {
    const double last_beat = heartbeat.last_beat();
    return was_refused || (last_beat != never && steady_seconds() >= last_beat + timeout_seconds);
  }
};

struct Worker::Registry {
  std::mutex mutex;
  std::vector<std::shared_ptr<State>> running;
};

Worker::Worker(const std::string& subject, double timeout_seconds, std::function<void(Heartbeat&)> work,
               const char* thread_name)
    : state_(std::make_shared<State>()) {
  state_->subject = subject;
  state_->timeout_seconds = timeout_seconds;
  auto& registry = per_process<Registry>();
  const std::lock_guard lock(registry.mutex);
  state_->was_refused = std::any_of(registry.running.begin(), registry.running.end(),
                                    [&](const auto& other) { return other->subject == subject && other->is_hung(); });
  if (state_->was_refused) return;
  start_detached(thread_name, [&registry, state = state_, work = std::move(work)] {
    std::exception_ptr failure;
    try {
      work(state->heartbeat);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    state->heartbeat.rest();
    const std::lock_guard ending(registry.mutex);
    std::erase(registry.running, state);
    state->failure = std::move(failure);
    state->has_ended = true;
    state->ended.notify_all();
  });
  registry.running.push_back(state_);
}

bool Worker::is_hung() const { return state_->is_hung(); }

bool Worker::wait(Deadline deadline) const {
  std::unique_lock lock(per_process<Registry>().mutex);
  while (!state_->has_ended) {
    if (is_hung() || Deadline::clock::now() >= deadline) return false;
    const double earliest_hang = std::min(state_->heartbeat.last_beat(), steady_seconds()) + state_->timeout_seconds;
    state_->ended.wait_until(lock, std::min(deadline, deadline_at(earliest_hang)));
  }
  if (state_->failure) std::rethrow_exception(state_->failure);
  return true;
}

Heartbeat& Worker::heartbeat() const { return state_->heartbeat; }

}  // namespace gpufacts
