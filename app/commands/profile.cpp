#include "commands/attaching.hpp"
#include "commands/commands.hpp"
#include "commands/hang_alarm.hpp"
#include "commands/run_measurement.hpp"
#include "commands/saved_runs.hpp"
#include "commands/wrapping.hpp"
#include "os/host.hpp"
#include "profile/session.hpp"

// The build puts the tracer's library between these.
extern "C" const char gpufacts_tracer_start;
extern "C" const char gpufacts_tracer_end;

namespace gpufacts {
namespace {

constexpr Option trace_everything{"--full", "", "", "Trace the whole run, instead of short windows of it"};

int run_profile(const Arguments& arguments) {
  if (arguments.has(option::saved_runs)) {
    for (const Option& live : {trace_everything, option::trace_file, option::id, option::timeout, option::attach_pid,
                               option::attach_for, option::hosts, option::no_nccl_query}) {
      arguments.forbid_together(option::saved_runs, live);
    }
    return show_saved_runs(arguments);
  }
  require_linux("`profile` of a running program");
  for (const Option& attaching : {option::attach_pid, option::attach_for, option::hosts}) {
    if (!arguments.has(attaching)) continue;
    arguments.forbid_together(attaching, trace_everything);
    return attach_to_jobs(arguments);
  }
  if (arguments.operands.empty()) {
    refuse_arguments(
        "`gpufacts profile` needs a command after --, or --pid or --for for a job that is already running");
  }
  const RunOutputs outputs(arguments);
  profile::Session session(
      {&gpufacts_tracer_start, &gpufacts_tracer_end},
      {.is_full = arguments.has(trace_everything), .keeps_events = arguments.has(option::trace_file)});
  RunMeasurement measurement(arguments, session.readings_listener());
  session.begin(measurement.start());
  HangAlarm alarm(measurement, outputs, [&] { return session.last_launch(); });
  const Ending ending = run_to_its_end(arguments.operands, session.environment());
  alarm.stop();
  Run run = measurement.finish(ending);
  session.finish(run);
  for (TracedProcess& process : run.profile->processes) {
    const auto seen = measurement.identities().find(process.pid);
    if (seen == measurement.identities().end()) continue;
    if (!process.rank) process.rank = seen->second.rank;
    process.world_size = seen->second.world_size;
  }
  return conclude(std::move(run), ending, outputs);
}

}  // namespace

Command profile_command() {
  return {.name = "profile",
          .summary = "Name the kernel, the line or the rank that slows or hangs a job, and the fix",
          .options = {trace_everything, option::attach_pid, option::attach_for, option::hosts, option::no_nccl_query,
                      option::saved_runs, option::summary_file, option::trace_file, option::report, option::id,
                      option::json, option::redact, option::timeout},
          .run = run_profile,
          .operands = "-- COMMAND...",
          .wraps_a_command = true};
}

}  // namespace gpufacts
