#pragma once

#include "commands/run_measurement.hpp"
#include "commands/run_outputs.hpp"

namespace gpufacts {

/// A hung command never ends, so this tells of it on standard error, and saves a draft of the result in case gpufacts
/// is killed with it. It never ends the command.
class HangAlarm {
 public:
  HangAlarm(RunMeasurement& measurement, const RunOutputs& outputs);
  HangAlarm(const HangAlarm&) = delete;
  HangAlarm& operator=(const HangAlarm&) = delete;
  /// It waits for a draft that is being written.
  ~HangAlarm();

 private:
  struct State {
    const RunMeasurement* measurement = nullptr;
    const RunOutputs* outputs = nullptr;
    bool has_told = false;

    void see(const std::vector<WatchedRank>& ranks);
  };
  std::shared_ptr<Shared<State>> state_ = std::make_shared<Shared<State>>();
};

}  // namespace gpufacts
