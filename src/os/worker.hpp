#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <string>

#include "base/shared.hpp"
#include "base/time.hpp"
#include "os/threads.hpp"

// The one guard against a hung driver. No driver call has a time-out, so all run on a Worker, which may be left behind.
namespace gpufacts {

/// Thrown inside work that was asked to stop.
struct Cancelled : std::exception {};

/// How work shows that it is alive, and learns that it should stop.
class Heartbeat {
 public:
  struct Progress {
    std::string activity;
    double done = 0;  ///< From 0 to 1.
  };

  /// Starts the time-out anew. This and the next throw Cancelled once the work should stop.
  void beat();
  void begin(std::string activity, double done);
  /// Stops the time-out until the next beat, for a wait that is not the driver's.
  void rest() { last_beat_ = never; }

  /// In steady seconds; `never` during a rest.
  [[nodiscard]] double last_beat() const { return last_beat_; }
  [[nodiscard]] Progress progress() const { return progress_.copy(); }
  void cancel() { is_cancelled_ = true; }

 private:
  std::atomic<double> last_beat_{steady_seconds()};
  std::atomic<bool> is_cancelled_{false};
  Shared<Progress> progress_;
};

/// Work on a thread that nobody joins. It must own all that it uses.
class Worker {
 public:
  /// While other work on the same subject is hung, none starts and this counts as hung too, so threads cannot pile up.
  Worker(const std::string& subject, double timeout_seconds, std::function<void(Heartbeat&)> work,
         const char* thread_name = name_of_workers);

  /// Whether it has gone without a beat for the time-out.
  [[nodiscard]] bool is_hung() const;
  /// Waits until it ends or is hung, or until the deadline. True if it has ended; rethrows what it threw.
  bool wait(Deadline deadline = no_deadline) const;
  [[nodiscard]] Heartbeat& heartbeat() const;

 private:
  struct State;
  struct Registry;
  std::shared_ptr<State> state_;
};

/// A Worker that fills in a result, of which a hang loses only the rest.
template <class T>
class Job {
 public:
  Job(const std::string& subject, double timeout_seconds, std::function<void(Shared<T>&)> work)
      : worker_(subject, timeout_seconds, [result = result_, work = std::move(work)](Heartbeat&) { work(*result); }) {}

  bool wait(Deadline deadline = no_deadline) const { return worker_.wait(deadline); }
  [[nodiscard]] T result() const { return result_->copy(); }

 private:
  std::shared_ptr<Shared<T>> result_ = std::make_shared<Shared<T>>();
  Worker worker_;
};

}  // namespace gpufacts
