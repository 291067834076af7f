#include "commands/attaching.hpp"

#include "analysis/findings.hpp"
#include "analysis/merged_runs.hpp"
#include "base/format.hpp"
#include "base/grouping.hpp"
#include "commands/run_measurement.hpp"
#include "commands/run_outputs.hpp"
#include "commands/source.hpp"
#include "formats/run_json.hpp"
#include "job/nccl_status.hpp"
#include "os/process_memory.hpp"
#include "os/signals.hpp"
#include "profile/troubles.hpp"
#include "python/runtime.hpp"
#include "terminal/output.hpp"

namespace gpufacts {
namespace {

constexpr double default_watch_seconds = 5;
constexpr double longest_watch_seconds = 1e7;
constexpr std::int64_t largest_pid = 1 << 22;

/// Leaves out the GPUs that no watched rank is on, and tells the job's processes from others.
void attribute_to_ranks(Run& run, const job::Ranks& all_seen, bool has_chosen_a_job) {
  std::set<std::int64_t> pids;
  for (const auto& [pid, identity] : all_seen) pids.insert(pid);
  std::set<std::optional<std::int64_t>> indices;
  for (const WatchedRank& rank : run.watched) {
    for (const ChildState& child : rank.children) pids.insert(child.pid);
    indices.insert(rank.gpu);
  }
  for (RunGpu& gpu : run.gpus) {
    bool is_used = indices.contains(gpu.recording.gpu.index());
    gpu.recording.processes = gpu.recording.processes.map([&](std::vector<SeenProcess> all) {
      for (SeenProcess& seen : all) {
        const bool is_unknown = seen.process["name"].is(Reason::other_namespace);
        const bool is_the_jobs = !is_unknown && pids.contains(*seen.process.integer("pid"));
        is_used |= is_the_jobs || is_unknown;
        if (is_the_jobs || is_unknown) seen.was_there_before = false;
        if (is_the_jobs) seen.owner = SeenProcess::Owner::us;
      }
      return all;
    });
    const bool is_known = gpu.recording.processes && indices != std::set<std::optional<std::int64_t>>{std::nullopt};
    if (has_chosen_a_job && is_known && !is_used) gpu.left_out = "not used by this job";
  }
}

void ask_nccl_of_each_job(std::vector<WatchedRank>& ranks, const std::map<std::string, std::uint16_t>& ports) {
  Grouping<std::string, WatchedRank*> jobs;
  for (WatchedRank& rank : ranks) jobs[rank.identity.job].push_back(&rank);
  for (const auto& [name, job] : jobs) {
    if (ports.contains(name)) job::ask_nccl(job, ports.at(name));
  }
}

std::vector<Problem> problems_of_attaching(const std::vector<WatchedRank>& ranks, bool has_seen_a_job) {
  if (ranks.empty() && has_seen_a_job) {
    return {profile::not_traced("The processes that were watched have ended.",
                                "Read their last messages, or watch again if the job goes on with others.")};
  }
  std::vector<Problem> problems;
  Grouping<std::string, const WatchedRank*> by_reason;
  for (const WatchedRank& rank : ranks) {
    if (!rank.why_no_stacks.empty()) by_reason[rank.why_no_stacks].push_back(&rank);
  }
  for (const auto& [why, those] : by_reason) {
    const bool is_refused = python::find_runtime(those.front()->pid).is(Reason::no_permission);
    problems.push_back(profile::not_traced(
        formatted("{} of {} no lines: {}.", those.size(),
                  those.size() == 1 ? "the processes has" : "the processes have", why),
        is_refused ? how_to_allow_reading(those.front()->pid) : "The other findings hold all the same."));
  }
  problems.push_back(profile::not_traced(
      ranks.empty() ? "No process of a job could be seen, so this holds only the GPUs' readings."
                    : "The job was watched from outside, so no kernel was traced.",
      ranks.empty() ? "If a job runs in another container, or on the host, run gpufacts there."
                    : "Starting it under `gpufacts profile --` would add its step, each kernel's line and sizes, and "
                      "the time that its collectives wait."));
  return problems;
}

int attach_here(const Arguments& arguments, const RunOutputs& outputs, double seconds) {
  const std::optional<std::int64_t> pid = arguments.integer(option::attach_pid, 1, largest_pid);
  if (pid && !ProcessTree::text_of(*pid, "stat")) {
    refuse_arguments(formatted("no process with PID {} can be seen here", *pid));
  }
  RunMeasurement measurement(arguments);
  if (!pid && measurement.machine().gpus.empty() && !arguments.has(option::json) && failure_of(measurement.machine())) {
    return static_cast<int>(*failure_of(measurement.machine()));
  }
  catch_stop_signals();
  measurement.attach(pid);
  if (pid || !measurement.machine().gpus.empty()) sleep_until(deadline_in(seconds));
  Run run = measurement.finish({.was_interrupted = stop_signal() != 0});
  const bool has_seen_a_job = !measurement.identities().empty();
  if (pid && run.watched.empty() && !has_seen_a_job) tell(formatted("process {} has ended, or cannot be read", *pid));
  attribute_to_ranks(run, measurement.identities(), pid.has_value());
  if (!arguments.has(option::no_nccl_query) && stop_signal() == 0) {
    ask_nccl_of_each_job(run.watched, measurement.nccl_ports());
  }
  run.profile = {.step = Missing{Reason::no_data, "no kernel was traced"},
                 .problems = problems_of_attaching(run.watched, has_seen_a_job)};
  const bool has_seen_nothing = run.watched.empty() && run.gpus.empty();
  if (!outputs.save(std::move(run))) return static_cast<int>(ErrorCode::failed);
  return has_seen_nothing ? static_cast<int>(failure_of(measurement.machine()).value_or(ErrorCode::failed)) : 0;
}

Run run_in(const hosts::Outcome& outcome) {
  const hosts::Answer& answer = outcome.answer_or_throw();
  if (!answer.is_from_smi && !trim(answer.document).starts_with('{')) {
    throw Error(ErrorCode::failed,
                "its gpufacts gave no result; attaching takes 0.2.0 or later, and any --pid must be there");
  }
  const Json document = answer.json();
  if (!is_saved_run(document)) throw Error(ErrorCode::failed, "its answer is no result of `profile`");
  return run_from_json(document);
}

int attach_on_hosts(const Arguments& arguments, const RunOutputs& outputs, double seconds) {
  // No host can see that another one's rank is making a communicator, and each would ask.
  std::vector<std::string> words{"profile", formatted("--for={}", seconds), "--json", "--output=-",
                                 std::string(option::no_nccl_query.name)};
  for (const Option& passed : {option::attach_pid, option::id}) {
    if (arguments.has(passed)) words.push_back(formatted("{}={}", passed.name, *arguments.text(passed)));
  }
  std::vector<Run> parts;
  std::vector<Problem> failures;
  const auto take = [&](std::span<const hosts::Outcome> outcomes) {
    for (const hosts::Outcome& outcome : outcomes) {
      try {
        Run& part = parts.emplace_back(run_in(outcome));
        for (const Problem& problem : std::exchange(part.problems, {})) {
          failures.push_back(profile::not_traced(formatted("{}: {}", outcome.host, problem.message), problem.advice));
        }
      } catch (const Error& error) {
        failures.push_back(
            profile::not_traced(formatted("{}: {}.", outcome.host, hosts::shown_error(error.what(), arguments)),
                                "Any rank on that host is missing here."));
      }
    }
  };
  hosts::ask(arguments, std::move(words), take, hosts::Pace::all_together, seconds);
  if (parts.empty()) {
    for (const Problem& failure : failures) tell(failure.message);
    return static_cast<int>(ErrorCode::failed);
  }
  Run run = merged_runs(std::move(parts));
  if (!run.profile) run.profile.emplace();
  run.profile->problems.insert(run.profile->problems.begin(), failures.begin(), failures.end());
  redactor_for(arguments).hide_in(run);
  judge_ranks_again(run);
  return outputs.write(run) && failures.empty() ? 0 : static_cast<int>(ErrorCode::failed);
}

}  // namespace

int attach_to_jobs(const Arguments& arguments) {
  if (!arguments.operands.empty()) {
    refuse_arguments("`gpufacts profile` takes either a command after --, or --pid, --for or --hosts, but not both");
  }
  const double seconds =
      arguments.number(option::attach_for, 0.1, longest_watch_seconds).value_or(default_watch_seconds);
  const RunOutputs outputs(arguments, standard_output);
  return arguments.has(option::hosts) ? attach_on_hosts(arguments, outputs, seconds)
                                      : attach_here(arguments, outputs, seconds);
}

}  // namespace gpufacts
