#include "commands/saved_runs.hpp"

#include "analysis/merged_runs.hpp"
#include "base/format.hpp"
#include "commands/run_outputs.hpp"
#include "commands/source.hpp"
#include "terminal/output.hpp"

namespace gpufacts {
namespace {

std::vector<Run> load_runs(const std::vector<std::string>& paths) {
  std::vector<Run> runs;
  for (const std::string& path : paths) {
    auto saved = load_machine_or_run(path, {});
    Run* run = std::get_if<Run>(&saved);
    if (run == nullptr) {
      refuse_arguments(
          formatted("{} is a machine, not a result of `run` or `profile`. `gpufacts --from` shows it", path));
    }
    for (std::size_t i = 0; i < runs.size(); ++i) {
      if (is_same_run(runs[i], *run)) refuse_arguments(formatted("{} and {} hold the same run", paths[i], path));
    }
    runs.push_back(std::move(*run));
  }
  return runs;
}

}  // namespace

int show_saved_runs(const Arguments& arguments) {
  refuse_standard_input_twice(arguments, {option::saved_runs});
  std::vector<std::string> paths{*arguments.text(option::saved_runs)};
  paths.insert(paths.end(), arguments.operands.begin(), arguments.operands.end());
  Run run = merged_runs(load_runs(paths));
  const RunOutputs outputs(arguments, standard_output);
  Redactor redactor = redactor_for(arguments);
  redactor.hide_in(run);
  tell(paths.size() == 1 ? "this is a saved result"
                         : formatted("these are {} saved results, as one job", paths.size()));
  for (const Problem& problem : run.problems) tell(problem.message, problem.advice);
  return outputs.write(run) ? 0 : static_cast<int>(ErrorCode::failed);
}

}  // namespace gpufacts
