#include "commands/commands.hpp"
#include "commands/hang_alarm.hpp"
#include "commands/run_measurement.hpp"
#include "commands/wrapping.hpp"
#include "os/signals.hpp"

namespace gpufacts {
namespace {

constexpr Option watch_for{"--for", "", "SECONDS", "Watch work that is already running, instead of a command"};

int watch_running_work(const Arguments& arguments, const RunOutputs& outputs, double seconds) {
  RunMeasurement measurement(arguments);
  Snapshot machine = measurement.machine();
  if (machine.gpus.empty() && !arguments.has(option::json) && failure_of(machine)) {
    return static_cast<int>(*failure_of(machine));
  }
  catch_stop_signals();
  if (!machine.gpus.empty()) sleep_until(deadline_in(seconds));
  const Run run = measurement.finish({.was_interrupted = stop_signal() != 0});
  if (!outputs.save(run)) return static_cast<int>(ErrorCode::failed);
  machine.gpus.clear();
  for (const RunGpu& gpu : run.gpus) machine.gpus.push_back(gpu.recording.gpu);
  return failure_of(machine) ? static_cast<int>(*failure_of(machine)) : 0;
}

int run_the_command(const Arguments& arguments, const RunOutputs& outputs) {
  RunMeasurement measurement(arguments);
  HangAlarm alarm(measurement, outputs);
  const Ending ending = run_to_its_end(arguments.operands);
  alarm.stop();
  return conclude(measurement.finish(ending), ending, outputs);
}

int run_or_watch(const Arguments& arguments) {
  const std::optional<double> watch_seconds = arguments.number(watch_for, 0.1, 1e7);
  if (watch_seconds.has_value() != arguments.operands.empty()) {
    refuse_arguments("`gpufacts run` needs either a command after --, or --for SECONDS, but not both");
  }
  const RunOutputs outputs(arguments);
  return watch_seconds ? watch_running_work(arguments, outputs, *watch_seconds) : run_the_command(arguments, outputs);
}

}  // namespace

Command run_command() {
  return {.name = "run",
          .summary = "Run a command, then report what it cost and what slowed it down",
          .options = {watch_for, option::summary_file, option::trace_file, option::report, option::id, option::json,
                      option::redact, option::timeout},
          .run = run_or_watch,
          .operands = "-- COMMAND...",
          .wraps_a_command = true};
}

}  // namespace gpufacts
