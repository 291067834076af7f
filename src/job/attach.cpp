#include "job/attach.hpp"

#include <algorithm>

#include "os/host.hpp"

namespace gpufacts::job {
namespace {

/// Its own, or that of the rank whose helper it is, or else those of the ranks that it has started.
std::set<std::string> jobs_of(std::int64_t pid, const Ranks& ranks, const ProcessTree::Members& members) {
  if (ranks.contains(pid)) return {ranks.at(pid).job};
  std::set<std::string> jobs;
  for (const auto& [rank, identity] : ranks) {
    if (std::ranges::count(ancestors_of(rank, members), pid) > 0) jobs.insert(identity.job);
  }
  for (const std::int64_t ancestor : ancestors_of(pid, members)) {
    if (jobs.empty() && ranks.contains(ancestor)) jobs.insert(ranks.at(ancestor).job);
  }
  return jobs;
}

}  // namespace

Ranks ranks_to_attach_to(RankFinder& finder, std::optional<std::int64_t> pid, const Pids& listed, bool is_list_whole) {
  ProcessTree::Members members = ProcessTree::all();
  members.erase(own_pid());
  if (pid && !members.contains(*pid)) return {};
  Pids computing;
  for (const auto& [one, member] : members) {
    if (listed.contains(one) || has_started_cuda(one, member)) computing.insert(one);
  }
  Ranks ranks = finder.ranks_among(members, computing);
  std::set<std::string> jobs;
  for (const auto& [one, identity] : ranks) {
    if (!pid && (is_list_whole ? listed : computing).contains(one)) jobs.insert(identity.job);
  }
  if (pid) jobs = jobs_of(*pid, ranks, members);
  if (pid && jobs.empty()) {
    // Nothing of it has started CUDA, so it is the first process in it that is more than a shell.
    const auto program = std::ranges::find_if(members, [&](const auto& entry) {
      const bool is_its = entry.first == *pid || std::ranges::count(ancestors_of(entry.first, members), *pid) > 0;
      return is_its && !finder.launch_of(entry.first).is_wrapper && !finder.launch_of(entry.first).is_launcher;
    });
    computing.insert(program != members.end() && finder.launch_of(*pid).is_wrapper ? program->first : *pid);
    ranks = finder.ranks_among(members, computing);
    jobs = jobs_of(*pid, ranks, members);
  }
  std::erase_if(ranks, [&](const auto& entry) { return !jobs.contains(entry.second.job); });
  return ranks;
}

}  // namespace gpufacts::job
