#include "views/run.hpp"

#include <unistd.h>

#include <list>
#include <set>

#include "base/time.hpp"
#include "collect/collect.hpp"
#include "commands/child.hpp"
#include "commands/commands.hpp"
#include "commands/source.hpp"
#include "os/signals.hpp"
#include "report/run_report.hpp"
#include "terminal/output.hpp"

namespace gpufacts {
namespace {

constexpr Option watch_for{"--for", "", "SECONDS", "Watch work that is already running, in place of a command"};
constexpr Option summary_file{"--output", "-o", "FILE", "Write the summary here, not to standard error"};
constexpr Option trace_file{"--trace", "", "FILE", "Also write a trace that Perfetto opens"};

Snapshot gpus_to_watch(const Arguments& arguments) {
  Request request = request_for(arguments, {"name"});
  request.may_start_cuda = false;
  return collect(request);
}

// A file that cannot be written must not cost the others, or the command's exit code.
bool save_outputs(const Arguments& arguments, const Run& run) {
  const auto path = arguments.text(summary_file);
  const Style style = path ? Style{false, true, 100} : Style::of(STDERR_FILENO);
  const std::string summary =
      arguments.has(option::json) ? json_text(to_json(run)) + "\n" : style.render(run_view(run, style.width));
  bool all_saved = true;
  const auto save = [&](const Option& option, const auto& contents) {
    try {
      if (!arguments.has(option)) return false;
      save_file(*arguments.text(option), contents());
      return true;
    } catch (const Error& error) {
      tell(error.what());
      return all_saved = false;
    }
  };
  if (!save(summary_file, [&] { return summary; })) std::fputs(summary.c_str(), stderr);
  save(trace_file, [&] { return json_text(to_trace(run), Layout::one_line) + "\n"; });
  save(option::report, [&] { return run_report(run); });
  return all_saved;
}

// A shell stops its script only for a command that SIGINT itself ended.
void end_by_interrupt() {
  sigset_t interrupt;
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGINT);
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
  pthread_sigmask(SIG_UNBLOCK, &interrupt, nullptr);
}

int run_and_measure(const Arguments& arguments) {
  const std::optional<double> watch_seconds = arguments.number(watch_for, 0.1, 1e7);
  if (watch_seconds.has_value() != arguments.operands.empty())
    refuse_arguments("`gpufacts run` takes either a command, after --, or --for SECONDS");
  std::set<std::string> paths;
  for (const Option& output : {summary_file, trace_file, option::report}) {
    const auto path = arguments.text(output);
    if (!path) continue;
    check_can_save(*path);
    if (!paths.insert(*path).second && !path->starts_with("/dev/"))
      refuse_arguments("two outputs would both go to " + *path);
  }
  const double patience = std::min(request_for(arguments, {}).timeout_seconds, 3.0);

  Snapshot machine = gpus_to_watch(arguments);
  const bool is_quiet = arguments.has(option::json) && !arguments.has(summary_file);
  if (!is_quiet) report_faults(machine);
  std::list<track::Recorder> recorders;
  for (const Gpu& gpu : machine.gpus) recorders.emplace_back(gpu.index(), track::Needs{0.2});
  const Deadline ready_by = deadline_in(patience);
  for (const track::Recorder& recorder : recorders) recorder.prepare(ready_by);

  Run run{arguments.operands, 0, {}, {}, {}, machine.problems};
  Ending ending{0};
  const double start = steady_seconds();
  for (track::Recorder& recorder : recorders) recorder.start(start);
  if (watch_seconds) {
    catch_stop_signals();
    if (!recorders.empty()) sleep_until(deadline_in(*watch_seconds));
  } else {
    ending = run_to_its_end(run.command);
    run.exit_code = ending.exit_code;
  }
  run.duration = steady_seconds() - start;
  if (watch_seconds && recorders.empty() && !arguments.has(option::json) && failure_of(machine))
    return static_cast<int>(*failure_of(machine));
  if (!ending.has_run) return ending.exit_code;

  for (track::Recorder& recorder : recorders) recorder.stop(start + run.duration);
  for (const track::Recorder& recorder : recorders) {
    const Gpu& as_found = machine.gpus.at(run.gpus.size());
    run.gpus.emplace_back(recorder.finish(deadline_in(patience))).gpu.offer("name", as_found["name"]);
  }
  run.findings = track::findings_in(run.gpus, !watch_seconds);
  const bool all_saved = save_outputs(arguments, run);
  if (ending.signal == SIGINT) end_by_interrupt();
  if (ending.exit_code == 0 && !all_saved) return static_cast<int>(ErrorCode::failed);
  if (!watch_seconds) return ending.exit_code;
  machine.gpus.clear();
  for (const track::Recording& recording : run.gpus) machine.gpus.push_back(recording.gpu);
  return failure_of(machine) ? static_cast<int>(*failure_of(machine)) : 0;
}

}  // namespace

Command run_command() {
  return {"run",
          "Run a command, then tell what it cost and what held it back",
          {watch_for, summary_file, trace_file, option::report, option::id, option::json, option::timeout},
          run_and_measure,
          "-- COMMAND...",
          true};
}

}  // namespace gpufacts
