#include "os/slurm_jobs.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "os/posix/procfs.hpp"
#include "os/processes.hpp"

namespace gpufacts {
namespace {

Reading<std::string> file_of(std::int64_t pid, std::string_view name) {
  constexpr std::size_t largest_environment = 4U << 20U;
  return read_file(system_path(formatted("/proc/{}/{}", pid, name)), largest_environment);
}

/// "4711" and "batch" in "slurmstepd: [4711.batch]".
std::optional<std::pair<std::string, std::string>> job_and_step_in(std::string_view title) {
  const std::size_t opening = title.find('[');
  const std::size_t dot = title.find('.', opening);
  const std::size_t closing = title.find_first_of("] ", dot);
  if (closing == nowhere) return std::nullopt;
  return {{std::string(title.substr(opening + 1, dot - opening - 1)),
           std::string(title.substr(dot + 1, closing - dot - 1))}};
}

// Anybody can give a process that name.
bool may_be_slurm(std::int64_t pid) {
  const Reading<UserId> user = user_id_of(pid);
  return user && (is_the_system(*user) || *user == own_user_id());
}

}  // namespace

// A step inherits SLURM_JOB_GPUS from the batch script, which may be on another node.
void SlurmJobs::read_task(std::int64_t pid, const Step& step) {
  Job& job = jobs_.at(step.job);
  const Reading<std::string> environment = file_of(pid, "environ");
  job.was_denied |= environment.is(Reason::no_permission);
  const Reading<UserId> user = user_id_of(pid);
  if (!environment || !user) return;
  const std::string_view numbers =
      variable_in(*environment, step.is_of_the_whole_job ? "SLURM_JOB_GPUS" : "SLURM_STEP_GPUS");
  if (numbers.empty()) return;
  SlurmAllocation& allocation = job.allocation;
  // Processes go by their control group's name for the job.
  allocation.job = membership_in(file_of(pid, "cgroup")).slurm_job.value_or(step.job);
  allocation.user = user_name(*user);
  for (const std::string_view item : split(numbers, ',')) {
    if (const auto number = parse_integer(item)) allocation.numbers.insert(*number);
  }
  // A task that has narrowed that list no longer names all of them.
  const std::vector<std::string_view> visible = split(variable_in(*environment, "CUDA_VISIBLE_DEVICES"), ',');
  if (visible.size() != split(numbers, ',').size()) return;
  for (const std::string_view item : visible) {
    if (item.starts_with("GPU-") || item.starts_with("MIG-")) allocation.uuids.emplace(item);
  }
}

SlurmJobs::Found SlurmJobs::read() {
  std::set<std::int64_t> settled;
  std::map<std::int64_t, Step> steps;            // by the PID of their slurmstepd
  std::map<std::int64_t, std::int64_t> parents;  // of the other new processes
  for (const std::string& folder : list_directory(system_path("/proc")).value_or({})) {
    const std::optional<std::int64_t> pid = parse_integer(folder);
    if (!pid) continue;
    if (auto known = settled_.extract(*pid)) {
      settled.insert(std::move(known));
      continue;
    }
    const std::string stat = file_of(*pid, "stat").value_or("");
    // A child of either daemon has that name too, until it becomes a step or a task.
    const bool is_a_step = contains(stat, " (slurmstepd");
    if (!is_a_step && !contains(stat, " (slurmd")) {
      parents[*pid] = procfs::parent_in(stat).value_or(0);
    } else if (const auto ids = is_a_step && may_be_slurm(*pid) ? job_and_step_in(file_of(*pid, "cmdline").value_or(""))
                                                                : std::nullopt) {
      steps[*pid] = {ids->first, ids->second == "batch" || ids->second == "interactive"};
    }
  }

  std::map<std::string, Job> ended = std::exchange(jobs_, {});
  for (const auto& [pid, step] : steps) {
    if (!jobs_.insert(ended.extract(step.job)).inserted) jobs_.try_emplace(step.job, Job{{step.job}});
  }
  for (const auto& [pid, parent] : parents) {
    if (steps.contains(parent)) read_task(pid, steps.at(parent));
    settled.insert(pid);
  }
  settled_ = std::move(settled);

  Found found;
  for (const auto& [id, job] : jobs_) {
    if (!job.allocation.numbers.empty()) found.allocations.push_back(job.allocation);
    found.is_incomplete |= job.was_denied && job.allocation.numbers.empty();
  }
  return found;
}

}  // namespace gpufacts
