#pragma once

#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

namespace gpufacts {

using Deadline = std::chrono::steady_clock::time_point;

inline Deadline deadline_in(double seconds) {
  return std::chrono::steady_clock::now() +
         std::chrono::duration_cast<Deadline::duration>(std::chrono::duration<double>(seconds));
}

/// The thread behind a Job.
class Worker {
 public:
  /// While earlier work on the same subject is still stuck past its deadline, nothing starts and wait() fails at once.
  Worker(const std::string& subject, std::function<void()> work);
  /// Whether the work ended in time. Rethrows what it threw.
  bool wait(Deadline deadline);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// A result that grows on one thread while another may give up waiting and take what is there.
template <class T>
class Shared {
 public:
  template <class Change>
  void update(Change change) {
    const std::lock_guard lock(mutex_);
    change(value_);
  }
  [[nodiscard]] T copy() const {
    const std::lock_guard lock(mutex_);
    return value_;
  }

 private:
  mutable std::mutex mutex_;
  T value_{};
};

/// Driver calls on a thread of their own, because none has a time-out. The work must own all that it uses.
template <class T>
class Job {
 public:
  Job(const std::string& subject, std::function<void(Shared<T>&)> work)
      : worker_(subject, [result = result_, work = std::move(work)] { work(*result); }) {}

  bool wait(Deadline deadline) { return worker_.wait(deadline); }
  [[nodiscard]] T result() const { return result_->copy(); }

 private:
  std::shared_ptr<Shared<T>> result_ = std::make_shared<Shared<T>>();
  Worker worker_;
};

}  // namespace gpufacts
