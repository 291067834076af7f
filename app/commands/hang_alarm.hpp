#pragma once

#include "commands/run_measurement.hpp"
#include "commands/run_outputs.hpp"

namespace gpufacts {

/// A hung command never ends, so this tells of it on standard error, and saves a draft of the result in case gpufacts
/// is killed with it. It never ends the command.
class HangAlarm {
 public:
  /// A tracer tells when the command last launched a kernel, in steady seconds.
  HangAlarm(RunMeasurement& measurement, const RunOutputs& outputs, std::function<double()> last_launch = {});
  HangAlarm(const HangAlarm&) = delete;
  HangAlarm& operator=(const HangAlarm&) = delete;
  ~HangAlarm() { stop(); }

  /// It waits for a draft that is being written.
  void stop();

 private:
  struct State {
    const RunMeasurement* measurement = nullptr;
    const RunOutputs* outputs = nullptr;
    std::function<double()> last_launch{};
    bool has_told = false;

    void see(const std::vector<WatchedRank>& ranks);
  };
  std::shared_ptr<Shared<State>> state_ = std::make_shared<Shared<State>>();
};

}  // namespace gpufacts
