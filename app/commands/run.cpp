#include <cstdlib>

#include "analysis/attribution.hpp"
#include "analysis/findings.hpp"
#include "analysis/visible_devices.hpp"
#include "base/format.hpp"
#include "collect/collect.hpp"
#include "commands/commands.hpp"
#include "commands/run_outputs.hpp"
#include "commands/source.hpp"
#include "os/child.hpp"
#include "os/signals.hpp"
#include "terminal/output.hpp"
#include "track/recorder.hpp"

namespace gpufacts {
namespace {

constexpr Option watch_for{"--for", "", "SECONDS", "Watch work that is already running, in place of a command"};

/// Fine enough to see a training step's gaps, and twice GPM's shortest interval.
constexpr double sample_seconds = 0.2;

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

/// The chosen GPUs, with all that tells which of them CUDA hides.
Snapshot gpus_to_watch(const Arguments& arguments) {
  Request request = live_request(arguments, FieldSet{"mig.mode.current"}.add<Scope::system>({"count"}));
  request.instances = true;
  Snapshot machine = collect(request);
  // JSON on standard error must stay JSON.
  if (!arguments.has(option::json) || arguments.has(option::summary_file)) report_faults(machine);
  return machine;
}

/// Does the work, and records the GPUs meanwhile.
Run measure(const Arguments& arguments, const Snapshot& machine, const std::function<void()>& work) {
  const double patience = std::min(request_for(arguments, {}).timeout_seconds, track::hang_seconds);
  track::Recorder recorder(machine.gpus, {.interval_seconds = sample_seconds}, patience);
  work();
  Run run{.command = arguments.operands, .duration = recorder.seconds(), .problems = machine.problems};

  const CudaEnvironment environment{.visible_devices = environment_variable("CUDA_VISIBLE_DEVICES"),
                                    .device_order = environment_variable("CUDA_DEVICE_ORDER")};
  const std::set<std::int64_t> hidden = gpus_hidden_by(environment, machine);
  for (Recording& recording : recorder.finish(run.duration, patience)) {
    const bool is_hidden = hidden.contains(machine.gpus.at(run.gpus.size()).index());
    run.gpus.push_back(attributed(std::move(recording), !run.command.empty(), is_hidden));
  }
  run.findings = findings_in(run);
  return run;
}

int watch_running_work(const Arguments& arguments, const RunOutputs& outputs, double seconds) {
  Snapshot machine = gpus_to_watch(arguments);
  if (machine.gpus.empty() && !arguments.has(option::json) && failure_of(machine))
    return static_cast<int>(*failure_of(machine));
  const Run run = measure(arguments, machine, [&] {
    catch_stop_signals();
    if (!machine.gpus.empty()) sleep_until(deadline_in(seconds));
  });
  if (!outputs.save(run)) return static_cast<int>(ErrorCode::failed);
  for (std::size_t i = 0; i < run.gpus.size(); ++i) machine.gpus[i] = run.gpus[i].recording.gpu;
  return failure_of(machine) ? static_cast<int>(*failure_of(machine)) : 0;
}

int run_the_command(const Arguments& arguments, const RunOutputs& outputs) {
  Ending ending;
  Run run = measure(arguments, gpus_to_watch(arguments), [&] { ending = run_to_its_end(arguments.operands); });
  if (ending.why_not_started) {
    tell(formatted("cannot run {}: {}", run.command.front(), *ending.why_not_started));
    return ending.exit_code;
  }
  run.exit_code = ending.exit_code;
  const bool all_are_saved = outputs.save(run);
  if (ending.was_interrupted) end_by_interrupt();
  return ending.exit_code == 0 && !all_are_saved ? static_cast<int>(ErrorCode::failed) : ending.exit_code;
}

int run_or_watch(const Arguments& arguments) {
  const std::optional<double> watch_seconds = arguments.number(watch_for, 0.1, 1e7);
  if (watch_seconds.has_value() != arguments.operands.empty()) {
    refuse_arguments("`gpufacts run` takes either a command, after --, or --for SECONDS");
  }
  const RunOutputs outputs(arguments);
  return watch_seconds ? watch_running_work(arguments, outputs, *watch_seconds) : run_the_command(arguments, outputs);
}

}  // namespace

Command run_command() {
  return {.name = "run",
          .summary = "Run a command, then tell what it cost and what held it back",
          .options = {watch_for, option::summary_file, option::trace_file, option::report, option::id, option::json,
                      option::timeout},
          .run = run_or_watch,
          .operands = "-- COMMAND...",
          .wraps_a_command = true};
}

}  // namespace gpufacts
