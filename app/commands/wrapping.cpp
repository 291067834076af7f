#include "commands/wrapping.hpp"

#include "base/format.hpp"
#include "commands/hang_alarm.hpp"
#include "os/signals.hpp"
#include "terminal/output.hpp"

namespace gpufacts {

Ending run_under_watch(const std::vector<std::string>& command, const std::map<std::string, std::string>& environment,
                       RunMeasurement& measurement, const RunOutputs& outputs) {
  const HangAlarm alarm(measurement, outputs);
  return run_to_its_end(command, environment);
}

int conclude(Run run, const Ending& ending, const RunOutputs& outputs) {
  if (ending.why_not_started) {
    tell(formatted("cannot run {}: {}", run.command.front(), *ending.why_not_started));
    return ending.exit_code;
  }
  run.exit_code = ending.exit_code;
  const bool all_are_saved = outputs.save(std::move(run));
  if (ending.was_interrupted) end_by_interrupt();
  return ending.exit_code == 0 && !all_are_saved ? static_cast<int>(ErrorCode::failed) : ending.exit_code;
}

}  // namespace gpufacts
