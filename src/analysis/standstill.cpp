#include "analysis/standstill.hpp"

#include <set>

#include "analysis/holdup.hpp"
#include "analysis/places.hpp"
#include "analysis/ranks.hpp"
#include "analysis/stack_meaning.hpp"
#include "analysis/standing_ranks.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "catalog/collectives.hpp"

namespace gpufacts {
namespace {

constexpr std::string_view advice_for_a_mismatch =
    "Every rank must call the same collectives in the same order, and each send needs its receive. Look for a branch "
    "that only some ranks take.";

bool spins(const WatchedRank* rank) { return rank->gpu_state == GpuState::spinning; }

/// Without a stack, only its GPU shows that a running thread gets nowhere.
double still_seconds(const WatchedRank& rank) {
  const bool is_unseen = !has_stack(rank) && rank.thread.wait == Wait::running;
  return is_unseen ? (spins(&rank) ? rank.quiet_seconds : 0) : rank.thread.frozen_seconds;
}

bool is_in_distributed(const WatchedRank& rank) {
  return passes_through(rank.stacks, rank.thread.stack, "torch.distributed.distributed_c10d.") ||
         passes_through(rank.stacks, rank.thread.stack, "torch.distributed.rendezvous.");
}

/// Without a shared clock or file system, equal places have the same name and line.
std::string key_of(const WatchedRank& rank) {
  return standing_place(rank.stacks, rank.thread.stack).first.short_name() + rank.collective;
}

/// The user's line that called the function in which it stands, or nothing.
std::string caller_of(const WatchedRank& rank) {
  const StackId own = own_frame_of(rank.stacks, rank.thread.stack);
  const StackId caller = own_frame_of(rank.stacks, rank.stacks.frames[own].caller);
  return caller != 0 ? rank.stacks.frames[caller].line.short_name() : "";
}

class Judge {
 public:
  explicit Judge(const JobRanks& ranks) {
    for (const WatchedRank* rank : ranks) {
      job_.all.push_back(rank);
      (waits_for_the_job(*rank) ? job_.waiting : job_.late).push_back(rank);
    }
    for (const WatchedRank* rank : job_.waiting) {
      job_.groups[key_of(*rank)].push_back(rank);
      job_.seconds = std::min(job_.seconds, still_seconds(*rank));
    }
  }

  std::optional<Standstill> standstill() {
    if (job_.all.empty()) return std::nullopt;
    std::optional<Standstill> found = job_.waiting.empty() ? without_waiters() : with_waiters();
    if (!found || !found->is_alarming) return found;
    std::set<std::string> troubles;
    for (const WatchedRank* rank : job_.all) {
      if (rank->gpu_trouble.empty() || troubles.size() == most_named_groups) continue;
      if (troubles.insert(rank->host + rank->gpu_trouble).second) {
        found->finding.evidence += formatted(" On {}, {}.", rank->host, rank->gpu_trouble);
      }
    }
    if (!troubles.empty())
      found->finding.advice = "Check that GPU first, with `gpufacts check`. " + found->finding.advice;
    return found;
  }

 private:
  [[nodiscard]] Standstill of(FindingId id, const WatchedRank* culprit, std::string evidence,
                              std::string advice) const {
    Finding finding{.id = id,
                    .kind = id == FindingId::hung ? Finding::Kind::failure : Finding::Kind::standstill,
                    .evidence = std::move(evidence),
                    .advice = std::move(advice)};
    const WatchedRank& shown = culprit != nullptr ? *culprit : *job_.waiting.front();
    finding.place = standing_place(shown.stacks, shown.thread.stack).first;
    if (culprit != nullptr) blame(finding, *culprit);
    return {.finding = std::move(finding),
            .seconds = job_.seconds,
            .is_alarming = id == FindingId::hung,
            .has_waiters = !job_.waiting.empty()};
  }

  static void blame(Finding& finding, const WatchedRank& rank) {
    finding.gpu = rank.gpu;
    finding.host = rank.host;
    finding.pid = rank.pid;
    finding.rank = rank.identity.rank;
  }

  [[nodiscard]] std::pair<JobRanks, Holdup> worst_holdup() const {
    std::vector<Holdup> holdups;
    for (const WatchedRank* rank : job_.late) holdups.push_back(holdup_of(*rank));
    const auto weight = [](const Holdup& holdup) { return std::pair(holdup.kind, holdup.id != FindingId::waiting); };
    const Holdup worst = std::ranges::max(holdups, {}, weight);
    JobRanks alike;
    for (std::size_t i = 0; i < job_.late.size(); ++i) {
      const bool is_alike =
          holdups[i].words == worst.words && holdups[i].place.short_name() == worst.place.short_name();
      if (is_alike) alike.push_back(job_.late[i]);
    }
    return {alike, worst};
  }

  [[nodiscard]] Standstill of_holdup(const JobRanks& ranks, const Holdup& holdup, bool is_hung) const {
    const std::string opening = is_hung ? job_.hung_opening(holdup.may_end)
                                : holdup.kind == Holdup::Kind::blocked || holdup.may_never_end
                                    ? formatted("Standing still for {:.0f} s, which may be no hang.", job_.seconds)
                                    : formatted("No hang, but no progress in {:.0f} s.", job_.seconds);
    const std::string who = ranks.size() > 1 ? "Each of " + lower(name_of(ranks)) : name_of(ranks);
    Standstill standstill =
        of(is_hung ? FindingId::hung : holdup.id, ranks.front(),
           formatted("{} {} {}{}.{}{}", opening, who, holdup.words, at_place(holdup.place, holdup.function),
                     holdup.more, job_.others_text(ranks, ranks.size() > 1 ? " for them" : " for it")),
           holdup.advice);
    standstill.finding.place = holdup.place;
    return standstill;
  }

  std::optional<Standstill> without_waiters() {
    for (const WatchedRank* rank : job_.all) {
      const bool is_quiet = rank->gpu_state == GpuState::idle || rank->gpu_state == GpuState::unknown;
      if (!is_quiet || !stays_put(rank->thread)) return std::nullopt;
      job_.seconds = std::min(job_.seconds, std::max(rank->thread.loop_seconds, rank->thread.frozen_seconds));
      if (rank->gpu_state == GpuState::idle) job_.seconds = std::min(job_.seconds, rank->quiet_seconds);
    }
    const auto [ranks, holdup] = worst_holdup();
    const bool is_plain_work = holdup.is_work && holdup.id == FindingId::waiting;
    // Where the GPU's state is unknown, a short loop may be the job's ordinary work.
    const bool may_work = ranks.front()->gpu_state == GpuState::unknown && !is_frozen(ranks.front()->thread) &&
                          holdup.kind != Holdup::Kind::deadlocked &&
                          (is_plain_work || !ranks.front()->thread.is_cycling);
    const bool is_blank = !has_stack(*ranks.front()) && ranks.front()->thread.wait == Wait::unknown;
    if (may_work || is_blank || job_.seconds < least_frozen_seconds) return std::nullopt;
    const bool is_left_behind = holdup.kind == Holdup::Kind::blocked && !exited_ranks().empty();
    Standstill standstill =
        of_holdup(ranks, holdup,
                  holdup.kind == Holdup::Kind::deadlocked || (is_left_behind && job_.seconds >= longest_ordinary_wait));
    if (is_left_behind)
      standstill.finding.evidence += formatted(" {} of the job's ranks have exited.", exited_ranks().size());
    return standstill;
  }

  /// Those that were started on a host that was seen, and are gone.
  [[nodiscard]] std::map<std::int64_t, std::string> exited_ranks() const {
    std::map<std::int64_t, std::string> hosts;
    std::set<std::string> done;
    for (const WatchedRank* rank : job_.all) {
      if (!rank->identity.local_size || !done.insert(rank->host).second) continue;
      for (std::int64_t i = 0; i < *rank->identity.local_size; ++i)
        hosts[rank->identity.first_local_rank + i] = rank->host;
    }
    for (const WatchedRank* rank : job_.all) hosts.erase(rank->identity.rank.value_or(-1));
    return hosts;
  }

  std::optional<Standstill> with_waiters() {
    // One that keeps coming back to the same wait shows that it ends.
    const auto comes_by = [&](const WatchedRank* rank) {
      const auto is_there = [&](const WatchedRank* other) { return key_of(*other) == key_of(*rank); };
      return !is_frozen(rank->thread) && is_a_wait_for_gpu(rank->stacks, rank->thread.stack) &&
             std::ranges::any_of(job_.waiting, is_there);
    };
    if (std::ranges::any_of(job_.late, comes_by)) return std::nullopt;
    if (const auto exited = exited_ranks(); !exited.empty()) {
      const auto& [rank, host] = *exited.begin();
      Standstill standstill =
          of(FindingId::hung, nullptr,
             formatted("{} Rank {} ({}) has exited{}.{}", job_.hung_opening(), rank, host,
                       exited.size() > 1 ? formatted(", and so have {} more", exited.size() - 1) : "",
                       job_.others_text({}, " for it")),
             std::string(advice_for_an_exit));
      standstill.finding.rank = rank;
      standstill.finding.host = host;
      return standstill;
    }
    if (!job_.late.empty()) {
      const auto [ranks, holdup] = worst_holdup();
      const bool is_hung = holdup.kind != Holdup::Kind::passing;
      const ThreadState& thread = ranks.front()->thread;
      if (is_hung && thread.wait != Wait::exited) {
        job_.seconds = std::min(job_.seconds, std::max(thread.frozen_seconds, thread.loop_seconds));
      }
      return of_holdup(ranks, holdup, is_hung && job_.seconds >= least_frozen_seconds);
    }
    const auto works = [](const WatchedRank* rank) { return rank->gpu_state == GpuState::working; };
    if (std::ranges::any_of(job_.waiting, works)) return long_kernel(*std::ranges::find_if(job_.waiting, works));
    const bool is_known_to_wait =
        std::ranges::any_of(job_.waiting, spins) ||
        std::ranges::any_of(job_.waiting, [](auto* rank) { return is_in_distributed(*rank); });
    if (!is_known_to_wait) return std::nullopt;
    if (job_.all.front()->identity.world_size > std::ssize(job_.all)) return with_nccl(unseen_rank(), true);
    return std::next(job_.groups.begin()) == job_.groups.end() ? with_nccl(all_at_one_line(), job_.all.size() > 1)
                                                               : with_nccl(different_lines(), true);
  }

  [[nodiscard]] const JobRanks& smallest_group() const {
    const auto rarity = [](const auto& entry) {
      // Of two ranks, the one that calls a collective of its own has left the common path.
      return std::pair(entry.second.size(), entry.second.front()->collective.empty());
    };
    return std::ranges::min_element(job_.groups, {}, rarity)->second;
  }

  [[nodiscard]] Standstill long_kernel(const WatchedRank* working) const {
    // Where ranks share a GPU, its work is that of the one which stands apart.
    const bool is_shared = std::ranges::count(job_.waiting, working->gpu, &WatchedRank::gpu) > 1;
    const auto apart = std::ranges::find_if(job_.groups, [](const auto& entry) {
      return entry.second.size() == 1 && entry.second.front()->collective.empty();
    });
    const WatchedRank* rank = is_shared && apart != job_.groups.end() ? apart->second.front() : working;
    const auto [place, function] = standing_place(rank->stacks, rank->thread.stack);
    return of(
        FindingId::waiting, rank,
        formatted("No hang, but a long kernel or a deep queue: the GPU works. {} has waited for it for {:.0f} s{}.{}",
                  name_of({rank}), still_seconds(*rank), at_place(place, function), job_.others_text({rank}, "")),
        "Starting the job under `gpufacts profile` names the kernel.");
  }

  [[nodiscard]] Standstill unseen_rank() const {
    const std::int64_t unseen = *job_.all.front()->identity.world_size - std::ssize(job_.all);
    Standstill standstill =
        of(FindingId::waiting, nullptr,
           formatted("Waiting: the job has waited for {:.0f} s, for {} that cannot be seen from here.{}", job_.seconds,
                     unseen > 1 ? formatted("one of the {} ranks", unseen) : "the one rank", job_.others_text({}, "")),
           "That rank may hang, or save or evaluate. `gpufacts profile --hosts LIST --for 5` looks at all of them.");
    standstill.is_alarming = true;
    return standstill;
  }

  [[nodiscard]] Standstill all_at_one_line() const {
    const WatchedRank& first = *job_.waiting.front();
    const auto [place, function] = standing_place(first.stacks, first.thread.stack);
    const std::string spin =
        std::ranges::any_of(job_.waiting, spins) ? ", while a kernel spins without doing work" : "";
    if (job_.all.size() == 1) {
      std::string evidence = formatted("Probably hung: {} has waited for its GPU for {:.0f} s{}{}.",
                                       in_a_sentence({&first}), job_.seconds, at_place(place, function), spin);
      return of(FindingId::hung, &first, std::move(evidence),
                "Unless that kernel is meant to wait, it waits for a flag or a barrier that never comes.");
    }
    const std::string evidence = formatted("{} All {} ranks {}{}{}.", job_.hung_opening(), job_.all.size(),
                                           has_stack(first) ? "stand" : "wait", at_place(place, function), spin);
    std::map<std::string, JobRanks> by_caller;
    for (const WatchedRank* rank : job_.waiting) by_caller[caller_of(*rank)].push_back(rank);
    if (by_caller.size() > 1 && !by_caller.contains("")) return different_callers(evidence, by_caller);
    return of(FindingId::hung, nullptr, evidence,
              "No rank stands apart. They may have launched different collectives or sizes, which "
              "TORCH_DISTRIBUTED_DEBUG=DETAIL checks, or a GPU or a link has failed.");
  }

  [[nodiscard]] Standstill different_callers(std::string evidence,
                                             const std::map<std::string, JobRanks>& by_caller) const {
    std::vector<std::pair<std::string, JobRanks>> groups(by_caller.begin(), by_caller.end());
    std::ranges::stable_sort(groups, {}, [](const auto& group) { return group.second.size(); });
    for (const auto& [caller, ranks] : std::span(groups).first(std::min(groups.size(), most_named_groups)))
      evidence += formatted(" {} came there from {}.", name_of(ranks), caller);
    const bool stands_apart = groups[0].second.size() < groups[1].second.size();
    return of(FindingId::hung, stands_apart ? groups[0].second.front() : nullptr, std::move(evidence),
              std::string(advice_for_a_mismatch));
  }

  [[nodiscard]] Standstill different_lines() const {
    const JobRanks& odd = smallest_group();
    const WatchedRank& first = *odd.front();
    for (const auto& [key, group] : job_.groups) {
      if (group.size() == 1 && alone_has_no_collective(*group.front(), job_.waiting)) return long_kernel(group.front());
    }
    const auto [place, function] = standing_place(first.stacks, first.thread.stack);
    return of(FindingId::hung, &first,
              formatted("{} The ranks wait in different places. {} wait{} {}{}{}.{}", job_.hung_opening(), name_of(odd),
                        odd.size() > 1 ? "" : "s", job_.where(first), place.file.empty() ? "" : ",",
                        at_place(place, function), job_.others_text(odd, "")),
              std::string(advice_for_a_mismatch));
  }

  /// Adds what NCCL's status service has said, or how to ask it.
  [[nodiscard]] Standstill with_nccl(Standstill standstill, bool lacks_the_rank) const {
    Finding& finding = standstill.finding;
    const auto asked = std::ranges::find_if(
        job_.all, [](const WatchedRank* rank) { return !rank->suspects.empty() || !rank->nccl_outcome.empty(); });
    standstill.nccl_may_tell_more = lacks_the_rank && std::ranges::any_of(job_.waiting, spins);
    if (asked == job_.all.end()) {
      if (standstill.nccl_may_tell_more && !finding.rank) {
        finding.advice += " `gpufacts profile --for 60` on one of its hosts then asks NCCL which rank is behind.";
      }
      return standstill;
    }
    add_what_nccl_says(**asked, finding);
    return standstill;
  }

  StandingRanks job_;
};

}  // namespace

bool waits_for_the_job(const WatchedRank& rank) {
  const ThreadState& thread = rank.thread;
  if (!has_stack(rank)) return thread.wait == Wait::running && still_seconds(rank) >= least_frozen_seconds;
  const bool lacks_the_gil = std::ranges::any_of(
      rank.other_threads, [](const ThreadState& other) { return other.holds_gil && is_frozen(other); });
  if (!is_frozen(thread) || lacks_the_gil || thread.wait == Wait::stopped || thread.wait == Wait::debugger)
    return false;
  const StackFrame& frame = rank.stacks.frames[thread.stack];
  const std::string& source = frame.line.source;
  if (is_in_distributed(rank) || !catalog::collective_called_in(source).empty()) return true;
  // A request's wait() has no frame of its own.
  if (!rank.collective.empty() && contains(source, ".wait()")) return true;
  if (rank.gpu_state == GpuState::idle) return false;
  const std::optional<IdleCause> cause = meaning_of(rank.stacks, thread.stack).cause;
  if (catalog::waits_for_gpu(source) || cause == IdleCause::synchronizing) return true;
  // CUDA spins while it waits, and a backward pass waits for a thread that does.
  const Framework framework = catalog::function_in(frame).framework;
  if (thread.wait != Wait::running) return framework != Framework::unknown && !cause;
  const bool is_cpu_library = frame.origin == Origin::framework && framework == Framework::unknown;
  return !is_cpu_library && (framework != Framework::unknown || !thread.holds_gil);
}

std::optional<Standstill> standstill_of(const JobRanks& ranks) { return Judge(ranks).standstill(); }

}  // namespace gpufacts
