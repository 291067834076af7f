#pragma once

#include "events/alarm_filter.hpp"
#include "os/worker.hpp"

namespace gpufacts::events {

/// Runs a user's shell command for each alarm, one at a time and on another thread.
class EventCommand {
 public:
  /// A command that takes longer is killed, with all that it started.
  static constexpr double longest_run_seconds = 30;

  explicit EventCommand(std::string command) : command_(std::move(command)) {}

  /// Call it each second. It never waits.
  void see(const history::Moment& moment, const std::vector<history::Event>& events);
  /// Gives the command a moment to end, and then kills it.
  void finish();

 private:
  std::string command_;
  std::shared_ptr<Shared<AlarmFilter>> filter_ = std::make_shared<Shared<AlarmFilter>>();
  std::optional<Worker> worker_;
};

}  // namespace gpufacts::events
