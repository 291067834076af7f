#include "commands/saved_runs.hpp"

#include <deque>
#include <future>
#include <thread>

#include "analysis/findings.hpp"
#include "analysis/job_files.hpp"
#include "analysis/merged_runs.hpp"
#include "base/format.hpp"
#include "commands/run_outputs.hpp"
#include "commands/source.hpp"
#include "os/files.hpp"
#include "terminal/output.hpp"
#include "views/run_notes.hpp"

namespace gpufacts {
namespace {

/// One more than there are cores keeps them busy. Each holds a whole file in memory.
constexpr std::size_t most_files_read_at_once = 5;

std::future<Run> start_reading(const std::string& path, Timelines timelines) {
  // A pipe may never end, and would then hold up the error of a file before it.
  const bool is_plain = path != "-" && is_regular_file(path) && !is_database(path);
  return std::async(is_plain ? std::launch::async | std::launch::deferred : std::launch::deferred, [=] {
    auto saved = load_machine_or_run(path, {.timelines = timelines});
    if (!std::holds_alternative<Run>(saved)) {
      refuse_arguments(
          formatted("{} is a machine, not a result of `run` or `profile`. `gpufacts --from` shows it", path));
    }
    return std::get<Run>(std::move(saved));
  });
}

/// They are merged in the order of the paths, whichever is read first.
Run load_job(const std::vector<std::string>& paths) {
  const std::size_t at_once = std::min<std::size_t>(std::thread::hardware_concurrency() + 1, most_files_read_at_once);
  RunMerger merger(paths.size());
  const Timelines timelines = merger.thins() ? Timelines::not_of_left_out_gpus : Timelines::all;
  JobFiles files;
  std::deque<std::future<Run>> being_read;
  auto next = paths.begin();
  for (const std::string& path : paths) {
    while (being_read.size() < at_once && next != paths.end()) being_read.push_back(start_reading(*next++, timelines));
    Run run = being_read.front().get();
    being_read.pop_front();
    files.add(run, path);
    merger.add(std::move(run));
  }
  return std::move(merger).finish();
}

}  // namespace

int show_saved_runs(const Arguments& arguments) {
  refuse_standard_input_twice(arguments, {option::saved_runs});
  std::vector<std::string> paths{*arguments.text(option::saved_runs)};
  paths.insert(paths.end(), arguments.operands.begin(), arguments.operands.end());
  Run run = load_job(paths);
  const RunOutputs outputs(arguments, standard_output);
  Redactor redactor = redactor_for(arguments);
  redactor.hide_in(run);
  if (paths.size() > 1 || arguments.has(option::redact)) judge_ranks_again(run);
  tell(paths.size() == 1 ? "this is a saved result"
                         : formatted("these are {} saved results, as one job", paths.size()));
  for (const Problem& problem : is_large_job(run) ? in_brief(run.problems) : run.problems) {
    tell(problem.message, problem.advice);
  }
  return outputs.write(run) ? 0 : static_cast<int>(ErrorCode::failed);
}

}  // namespace gpufacts
