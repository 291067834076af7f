#include "job/rank_finder.hpp"

#include "base/format.hpp"

namespace gpufacts::job {
namespace {

bool has_same_rank(const Launch& one, const Launch& other) {
  return one.rank_variable == other.rank_variable && one.identity.rank == other.identity.rank &&
         one.identity.job == other.identity.job;
}

/// FNV-1a, since other hosts must get the same, whatever built their gpufacts.
std::string opaque(std::string_view text) {
  std::uint32_t hash = 2166136261U;
  for (const char letter : text) hash = (hash ^ static_cast<std::uint8_t>(letter)) * 16777619U;
  return formatted("{:08x}", hash);
}

}  // namespace

std::vector<std::int64_t> ancestors_of(std::int64_t pid, const ProcessTree::Members& members) {
  constexpr std::size_t most_generations = 64;
  std::vector<std::int64_t> ancestors;
  for (pid = members.at(pid).parent; members.contains(pid) && ancestors.size() < most_generations;) {
    ancestors.push_back(pid);
    pid = members.at(pid).parent;
  }
  return ancestors;
}

bool has_started_cuda(std::int64_t pid, const ProcessTree::Member& member) {
  return member.threads > 1 && ProcessTree::has_thread_named(pid, "cuda");
}

ProcessTexts RankFinder::read_texts(std::int64_t pid, const std::string& name) {
  const auto text = [&](std::string_view file) { return ProcessTree::text_of(pid, file).value_or(""); };
  return {.name = name, .command = text("cmdline"), .environment = text("environ"), .cgroups = text("cgroup")};
}

// A process that runs another program gets another name, and may get another environment.
void RankFinder::read_new(const ProcessTree::Members& members) {
  std::erase_if(known_, [&](const auto& entry) { return !members.contains(entry.first); });
  for (const auto& [pid, member] : members) {
    const auto known = known_.find(pid);
    const auto parent = members.find(member.parent);
    const bool may_be_a_fresh_fork = parent != members.end() && parent->second.name == member.name &&
                                     known != known_.end() && known->second.looks++ == 0;
    if (known != known_.end() && known->second.name == member.name && !may_be_a_fresh_fork) continue;
    const ProcessTexts texts = read_(pid, member.name);
    known_[pid] = {.name = member.name,
                   .command_hash = std::hash<std::string>()(texts.command),
                   .launch = launch_in(texts, host_),
                   .looks = may_be_a_fresh_fork ? 1U : 0U};
  }
}

/// The topmost process that it shares its work with, or its launcher.
std::int64_t RankFinder::family_of(std::int64_t pid, const ProcessTree::Members& members, const Pids& computing) const {
  std::int64_t root = pid;
  for (const std::int64_t ancestor : ancestors_of(pid, members)) {
    const Known& below = known_.at(root);
    const Known& above = known_.at(ancestor);
    if (above.launch.is_launcher) return ancestor;
    const bool is_its_helper = below.launch.is_spawned || !below.launch.rank_variable.empty() ||
                               below.command_hash == above.command_hash || computing.contains(ancestor);
    if (is_its_helper) root = ancestor;
    if (!is_its_helper && !above.launch.is_wrapper) break;
  }
  return root;
}

Pids RankFinder::candidates_among(const ProcessTree::Members& members, const Pids& computing) const {
  // A rank that has not started CUDA, or never will, is still one that others wait for.
  Pids candidates;
  for (const auto& [pid, member] : members) {
    const Launch& launch = launch_of(pid);
    const bool may_be_a_rank = launch.identity.rank && !launch.is_wrapper && !launch.is_launcher;
    if (!member.has_exited && (computing.contains(pid) || may_be_a_rank || launch.tensor_rank)) candidates.insert(pid);
  }
  Pids others;
  for (const std::int64_t pid : candidates) {
    const Launch& launch = launch_of(pid);
    for (const std::int64_t ancestor : ancestors_of(pid, members)) {
      const Launch& above = launch_of(ancestor);
      if (!candidates.contains(ancestor)) continue;
      // A task of Slurm may start one process for each GPU, which all inherit its number.
      const bool is_one_of_several = computing.contains(pid) && members.at(pid).name != pytorch_worker &&
                                     (launch.rank_variable.empty() || launch.rank_variable == "SLURM_PROCID");
      const bool is_helper = has_same_rank(launch, above) && !launch.tensor_rank && !is_one_of_several;
      const bool takes_its_place = !is_helper || computing.contains(pid);
      // A launcher starts CUDA too, to count the GPUs. Only in Lightning is the parent of ranks the first of them.
      const bool only_launches = above.is_launcher || (!above.identity.rank && launch.identity.rank == 0);
      if (only_launches || (!computing.contains(ancestor) && takes_its_place)) {
        others.insert(ancestor);
      } else if (is_helper) {
        others.insert(pid);
      }
    }
  }
  std::erase_if(candidates, [&](std::int64_t pid) { return others.contains(pid); });
  // What only stands beside a rank, such as its logger, has its number too.
  const auto standing = [&](std::int64_t pid) {
    const std::string& name = members.at(pid).name;
    return computing.contains(pid) ? 2 : name.starts_with("python") || name.starts_with("pt_") ? 1 : 0;
  };
  std::map<std::pair<std::string, std::optional<std::int64_t>>, int> best;
  const auto best_beside = [&](std::int64_t pid) -> int& {
    return best[{launch_of(pid).identity.job, launch_of(pid).identity.rank}];
  };
  for (const std::int64_t pid : candidates) best_beside(pid) = std::max(best_beside(pid), standing(pid));
  std::erase_if(candidates, [&](std::int64_t pid) {
    return !launch_of(pid).identity.job.empty() && standing(pid) < best_beside(pid);
  });
  return candidates;
}

void RankFinder::number(Ranks& job) const {
  std::map<std::optional<std::int64_t>, int> counts;
  std::int64_t tensor_size = 0;
  for (const auto& [pid, identity] : job) {
    ++counts[identity.rank];
    tensor_size = std::max(tensor_size, launch_of(pid).tensor_rank.value_or(-1) + 1);
  }
  const bool lacks_only_the_first = counts[std::nullopt] == 1 && !counts.contains(0) && counts.contains(1);
  for (auto& [pid, identity] : job) {
    const Launch& launch = launch_of(pid);
    if (launch.tensor_rank) {
      identity = {.job = identity.job, .rank = launch.pipeline_rank * tensor_size + *launch.tensor_rank};
    } else if (!identity.rank && lacks_only_the_first) {
      // Lightning's first rank starts the others.
      identity.rank = 0;
    } else if (counts[identity.rank] > 1) {
      // They have inherited one number, which is their parent's.
      identity = {.job = identity.job};
    }
  }
  if (tensor_size > 0) std::erase_if(job, [&](const auto& entry) { return !launch_of(entry.first).tensor_rank; });
}

Ranks RankFinder::ranks_among(const ProcessTree::Members& members, Pids computing, const Pids& otherwise) {
  read_new(members);
  Pids candidates = candidates_among(members, computing);
  if (candidates.empty()) {
    std::ranges::copy_if(otherwise, std::inserter(computing, computing.end()), [&](std::int64_t pid) {
      return members.contains(pid) && !launch_of(pid).is_wrapper && !launch_of(pid).is_launcher;
    });
    candidates = candidates_among(members, computing);
  }
  std::map<std::int64_t, std::string> jobs_by_family;
  for (const std::int64_t pid : candidates) {
    const std::string& job = launch_of(pid).identity.job;
    if (!job.empty()) jobs_by_family[family_of(pid, members, computing)] = job;
  }
  std::map<std::string, Ranks> jobs;
  for (const std::int64_t pid : candidates) {
    RankIdentity identity = launch_of(pid).identity;
    if (identity.job.empty()) {
      const std::int64_t family = family_of(pid, members, computing);
      identity.job = jobs_by_family.try_emplace(family, formatted("{} {}", host_, family)).first->second;
    }
    identity.job = opaque(identity.job);
    jobs[identity.job][pid] = identity;
  }
  Ranks all;
  for (auto& [name, job] : jobs) {
    number(job);
    all.merge(job);
  }
  return all;
}

}  // namespace gpufacts::job
