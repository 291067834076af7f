#include "profile/troubles.hpp"

#include "analysis/findings/case.hpp"
#include "base/format.hpp"

namespace gpufacts::profile {
namespace {

using protocol::Trouble;

constexpr std::string_view install_cupti =
    "Install the CUPTI of the program's CUDA version: `pip install nvidia-cuda-cupti` for CUDA 13, "
    "nvidia-cuda-cupti-cu12 for 12, or the toolkit's cuda-cupti package. If it is in an unusual folder, add that to "
    "LD_LIBRARY_PATH.";
constexpr std::string_view one_profiler =
    "Only one profiler can trace at a time. To trace the whole run, turn the other one off.";

Problem problem_of(Trouble trouble, const std::string& detail) {
  switch (trouble) {
    case Trouble::no_cupti: return not_traced("A process was not traced: no usable libcupti was found.", install_cupti);
    case Trouble::cupti_refused:
      return not_traced(formatted("A process was not traced, since CUPTI refused ({}).", detail),
                        "Tracing needs a CUPTI that is new enough for the GPU and no newer than the driver, and no "
                        "other profiler may be running.");
    case Trouble::stepped_aside:
      return not_traced(
          "The program started a profiler of its own, so gpufacts stopped tracing its kernels at that point.",
          one_profiler);
    case Trouble::collided:
      return not_traced(
          "Another profiler took over during the run. Kernels may be missing from both its result and this one.",
          one_profiler);
    case Trouble::cannot_step_aside:
      return not_traced("A process was not traced, since a profiler of its own could not have taken CUPTI over.",
                        "That needs the right to change a loaded library, which SELinux or systemd may be denying.");
    case Trouble::no_operators:
      return not_traced("PyTorch's operators and sizes are missing for a process: its release is too old or too new.",
                        "They need PyTorch 2.3 or later. Kernels outside the backward pass still have their lines.");
    case Trouble::no_sizes:
      return not_traced(
          "The sizes of PyTorch's operators are missing for a process, and so are their FLOPs and limits.",
          "They need PyTorch 2.9 or later. Earlier releases can fail while their arguments are watched.");
    default:
      return not_traced(formatted("Python source lines are missing for a process: {}.", detail),
                        "Its kernels and idle gaps were still traced.");
  }
}

}  // namespace

Problem not_traced(std::string_view message, std::string_view advice) {
  return Problem::of(ProblemKind::not_traced, message, advice);
}

std::vector<Problem> problems_of_tracing(const Profile& profile, const Shortfalls& shortfalls) {
  std::vector<Problem> problems;
  for (const auto& [trouble, detail] : shortfalls.troubles) problems.push_back(problem_of(trouble, detail));
  if (shortfalls.used_other_gpus) {
    problems.push_back(not_traced("Kernels ran on a GPU that was not measured, and are left out.",
                                  "Check that --id names it, and that `gpufacts` lists it."));
  }
  if (profile.dropped > 0) {
    problems.push_back(
        not_traced(formatted("{} records were dropped, as they came too fast or without their times.", profile.dropped),
                   "The time around them counts as not traced."));
  }
  if (shortfalls.forgotten_processes > 0) {
    problems.push_back(not_traced(formatted("The {} shortest processes are left out.", shortfalls.forgotten_processes),
                                  "To see one of them, profile it alone."));
  }
  std::uint64_t left_out = 0;
  for (const TracedProcess& process : profile.processes) left_out += process.events.left_out;
  if (left_out > 0) {
    problems.push_back(
        not_traced(formatted("The trace reached its size limit, so its first {} events are left out.", left_out),
                   "The summary still includes them."));
  }
  if (shortfalls.has_too_many_regions) {
    problems.push_back(not_traced(formatted("Only the first {} region names are listed.", RegionUse::most_names),
                                  "Use one name for all steps."));
  }
  for (const TracedProcess& process : profile.processes) {
    if (process.whole.coverage >= least_coverage || profile.process_on(process.gpu) != &process) continue;
    problems.push_back(not_traced(
        formatted("Traced processes account for only {} of GPU {}'s working span.",
                  percent_text(process.whole.coverage), process.gpu),
        "The findings come from the GPU's own readings. A process that closes all its files stops being traced."));
  }
  if (!problems.empty() || !profile.processes.empty()) return problems;
  if (shortfalls.has_seen_a_process) {
    return {not_traced("The command started CUDA, but no kernel was traced.",
                       "If it did run kernels, another profiler may have received their records.")};
  }
  return {not_traced(
      "No process of the command started CUDA under gpufacts, so nothing was traced.",
      "Tracing reaches only processes that inherit the environment. Put gpufacts inside `docker run`, `srun`, "
      "`sudo` or `ssh`, and use no other profiler.")};
}

}  // namespace gpufacts::profile
