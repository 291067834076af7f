#include "analysis/job_files.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "model/redact.hpp"

namespace gpufacts {
namespace {

constexpr std::string_view advice_for_two_runs =
    "Leave out the files of the earlier run, or compare two with `gpufacts diff`";

/// Equal only for the very same run.
std::tuple<double, double, std::size_t> identity_of(const Run& run) {
  constexpr std::size_t large_prime = 1'000'003;
  std::size_t digest = 0;
  for (const RunGpu& gpu : run.gpus) {
    digest = digest * large_prime + std::hash<std::string>()(gpu.host);
    for (const auto& [field, reading] : gpu.recording.gpu.entries()) {
      digest = digest * large_prime + (reading ? std::hash<Value>()(*reading) : 0);
    }
  }
  return {run.start, run.duration, digest};
}

/// Of those that computed on it.
std::vector<std::int64_t> pids_on(const RunGpu& gpu) {
  std::vector<std::int64_t> pids;
  if (!gpu.recording.processes) return pids;
  for (const SeenProcess& seen : *gpu.recording.processes) {
    if (is_compute(seen.process)) pids.push_back(seen.process.integer("pid").value_or(0));
  }
  return pids;
}

bool is_one_of_several_ranks(const TracedProcess& process) { return process.rank && process.world_size > 1; }

bool has_ranks(const Run& run) {
  return run.profile && std::ranges::any_of(run.profile->processes, is_one_of_several_ranks);
}

[[noreturn]] void refuse_files(const std::string& one, const std::string& other, const std::string& why) {
  throw Error(ErrorCode::bad_input, formatted("{} and {} {}", one, other, why));
}

}  // namespace

void JobFiles::add(const Run& run, const std::string& path) {
  const auto [first, is_new] = paths_by_run_.emplace(identity_of(run), path);
  if (!is_new) refuse_files(first->second, path, "hold the same run");
  add_ranks(run, path);
  for (const RunGpu& gpu : run.gpus) {
    if (!gpu.left_out) add_gpu(gpu, run, path);
  }
}

void JobFiles::add_ranks(const Run& run, const std::string& path) {
  if (!run.profile) return;
  for (const TracedProcess& process : run.profile->processes) {
    if (!is_one_of_several_ranks(process)) continue;
    const std::string& first = paths_by_rank_.try_emplace(*process.rank, path).first->second;
    if (first != path)
      refuse_files(first, path,
                   formatted("both have rank {}, so they are not of one job. {}", *process.rank, advice_for_two_runs));
  }
}

// Tasks that shared a GPU have each seen the other's process on it.
void JobFiles::add_redacted_gpu(const RunGpu& gpu, const std::string& path) {
  const std::vector<std::int64_t> pids = pids_on(gpu);
  if (pids.size() < 2) return;
  const std::string bus = gpu.recording.gpu.text("pci.bus_id").value_or("");
  for (const std::int64_t pid : pids) {
    const std::string& first = paths_by_bus_and_pid_.try_emplace({bus, pid}, path).first->second;
    if (first != path)
      refuse_files(first, path,
                   "seem to have shared a GPU, which their redacted names cannot tell. Save each task's file without "
                   "--redact, and pass it when you merge them");
  }
}

void JobFiles::add_gpu(const RunGpu& gpu, const Run& run, const std::string& path) {
  const std::string uuid = gpu.recording.gpu.id().uuid;
  if (is_redacted_uuid(uuid)) return add_redacted_gpu(gpu, path);
  // Ranks tell more than times, and a task that fails may end before the next has started.
  if (has_ranks(run) || run.exit_code != 0) return;
  if (uuid.empty() || run.start == 0 || gpu.used_by_command != true) return;
  // One GPU has one host, and so one clock.
  const Use use{{run.start, run.start + run.duration}, path};
  const Use& first = uses_by_uuid_and_command_.try_emplace({uuid, run.command}, use).first->second;
  if (first.time.end < use.time.start || use.time.end < first.time.start)
    refuse_files(first.path, path,
                 formatted("ran one after the other, so they are not of one job. {}", advice_for_two_runs));
}

}  // namespace gpufacts
