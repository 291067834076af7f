#include "views/run_notes.hpp"

#include "analysis/thinned_run.hpp"
#include "base/format.hpp"
#include "base/grouping.hpp"
#include "views/parts.hpp"

namespace gpufacts {
namespace {

constexpr std::ptrdiff_t most_gpus_with_rows = 16;
constexpr std::ptrdiff_t most_named_hosts = 4;
constexpr std::ptrdiff_t most_reasons_to_leave_out = 8;

std::vector<std::string> notes_on_hosts(const Run& run) {
  Grouping<std::string, const RunGpu*> gpus_by_host;
  for (const RunGpu& gpu : run.gpus) gpus_by_host[gpu.host].push_back(&gpu);
  const std::ptrdiff_t hosts = std::ranges::distance(gpus_by_host);
  if (hosts > most_named_hosts || (hosts > 1 && is_large_job(run))) {
    return {formatted("The GPUs of {} hosts are numbered through; --json and --report give each one's host.", hosts)};
  }
  std::vector<std::string> notes;
  bool is_renumbered = false;
  for (const auto& [host, gpus] : gpus_by_host) {
    std::vector<unsigned> here;
    std::vector<unsigned> there;
    for (const RunGpu* gpu : gpus) {
      here.push_back(gpu->recording.gpu.id().index);
      there.push_back(static_cast<unsigned>(gpu->index_on_host.value_or(here.back())));
    }
    is_renumbered |= here != there;
    notes.push_back(formatted("{}: on {}{}.", gpus_called(here), host.empty() ? "an unnamed host" : host,
                              here != there ? ", as its " + gpus_called(there) : ""));
  }
  return notes.size() > 1 || is_renumbered ? notes : std::vector<std::string>();
}

Grouping<std::string, unsigned> left_out_gpus(const Run& run, bool names_processes) {
  Grouping<std::string, unsigned> gpus_by_reason;
  for (const RunGpu& gpu : run.gpus) {
    if (!gpu.left_out) continue;
    // Processes are listed after a colon.
    const std::string reason = names_processes ? *gpu.left_out : gpu.left_out->substr(0, gpu.left_out->find(": "));
    gpus_by_reason[reason].push_back(gpu.recording.gpu.id().index);
  }
  return gpus_by_reason;
}

}  // namespace

bool is_large_job(const Run& run) {
  return std::ranges::count_if(run.gpus, [](const RunGpu& gpu) { return !gpu.left_out; }) > most_gpus_with_rows ||
         (run.profile && run.profile->processes.size() > most_whole_processes);
}

std::vector<std::string> notes_on_gpus(const Run& run) {
  const bool names_processes =
      !is_large_job(run) && std::ranges::distance(left_out_gpus(run, true)) <= most_reasons_to_leave_out;
  std::vector<std::string> notes = notes_on_hosts(run);
  for (const auto& [reason, gpus] : left_out_gpus(run, names_processes)) {
    notes.push_back(formatted("Left out: {}, {}.", gpus_in_brief(gpus), reason));
  }
  return notes;
}

std::string gpu_with_its_host(const RunGpu& gpu) {
  const std::int64_t index = gpu.recording.gpu.index();
  if (gpu.host.empty()) return formatted("GPU {}", index);
  return formatted("GPU {} (GPU {} of {})", index, gpu.index_on_host.value_or(index), gpu.host);
}

std::vector<Problem> outages_of(const Run& run) {
  std::vector<Problem> problems;
  for (const RunGpu& gpu : run.gpus) {
    for (const Outage& outage : gpu.recording.outages) problems.push_back(outage.as_problem(gpu.recording.gpu.index()));
  }
  return problems;
}

std::vector<Problem> in_brief(const std::vector<Problem>& problems) {
  Grouping<std::pair<std::string_view, std::string_view>, const Problem*> by_kind;
  for (const Problem& problem : problems) by_kind[{problem.id, problem.advice}].push_back(&problem);
  std::vector<Problem> brief;
  for (const auto& [kind, alike] : by_kind) {
    brief.push_back(*alike.front());
    if (alike.size() > 1) brief.back().message += formatted(" ({} more like it)", alike.size() - 1);
  }
  return brief;
}

}  // namespace gpufacts
