#include "commands/commands.hpp"
#include "commands/run_measurement.hpp"
#include "commands/saved_runs.hpp"
#include "commands/wrapping.hpp"
#include "profile/session.hpp"

// The build puts the tracer's library between these.
extern "C" const char gpufacts_tracer_start;
extern "C" const char gpufacts_tracer_end;

namespace gpufacts {
namespace {

constexpr Option trace_everything{"--full", "", "", "Trace the whole run, instead of short windows of it"};

int run_profile(const Arguments& arguments) {
  if (arguments.has(option::saved_runs)) {
    for (const Option& live : {trace_everything, option::trace_file, option::id, option::timeout}) {
      arguments.forbid_together(option::saved_runs, live);
    }
    return show_saved_runs(arguments);
  }
  if (arguments.operands.empty()) {
    refuse_arguments(
        "`gpufacts profile` needs a command after --. For work that is already running, use `gpufacts run --for "
        "SECONDS`");
  }
  const RunOutputs outputs(arguments);
  profile::Session session(
      {&gpufacts_tracer_start, &gpufacts_tracer_end},
      {.is_full = arguments.has(trace_everything), .keeps_events = arguments.has(option::trace_file)});
  RunMeasurement measurement(arguments, session.readings_listener());
  session.begin(measurement.start());
  const Ending ending = run_to_its_end(arguments.operands, session.environment());
  Run run = measurement.finish(ending.was_interrupted);
  session.finish(run);
  return conclude(std::move(run), ending, outputs);
}

}  // namespace

Command profile_command() {
  return {.name = "profile",
          .summary = "Run a command, then name the kernel or the line that slows it, and the fix",
          .options = {trace_everything, option::saved_runs, option::summary_file, option::trace_file, option::report,
                      option::id, option::json, option::redact, option::timeout},
          .run = run_profile,
          .operands = "-- COMMAND...",
          .wraps_a_command = true};
}

}  // namespace gpufacts
