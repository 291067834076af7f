// A rank's thread waits for its GPU wherever the queue ends, so a late one shows by host work that only it has.
#include "analysis/findings/case.hpp"
#include "analysis/findings/rank_rules.hpp"
#include "analysis/places.hpp"
#include "analysis/stack_meaning.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts::findings {
namespace {

/// Samples of stacks are coarser than kernels' times.
constexpr double least_sampled_wait = 0.15;
/// The line to name has at least this share of the host's work under it.
constexpr double least_share_of_host_work = 0.6;

/// Shares of a rank's time. What is neither may be either: a call into a framework, or into C without the GIL.
struct Split {
  double waiting = 0;
  double on_host = 0;
  std::vector<WeightedStack> host_stacks{};
  std::vector<WeightedStack> unclear_stacks{};
};

Split split_of(const WatchedRank& rank) {
  double all = 0;
  for (const StackTime& time : rank.times) all += time.seconds;
  Split split;
  for (const StackTime& time : rank.times) {
    const StackFrame& frame = rank.stacks.frames[time.stack];
    const std::optional<IdleCause> cause = meaning_of(rank.stacks, time.stack).cause;
    const bool is_known_work = cause && cause != IdleCause::synchronizing;
    if (all <= 0) break;
    if (!is_known_work && is_a_wait_for_gpu(rank.stacks, time.stack)) {
      split.waiting += time.seconds / all;
      continue;
    }
    const bool is_in_framework = catalog::function_in(frame).framework != Framework::unknown;
    const bool is_in_other_library = frame.origin == Origin::framework && !is_in_framework;
    const bool is_on_host = is_known_work || is_in_other_library || contains(frame.line.source, "sleep(");
    const double on_host = is_on_host ? time.seconds : time.gil_seconds;
    split.on_host += on_host / all;
    split.host_stacks.push_back({.stack = time.stack, .weight = on_host});
    split.unclear_stacks.push_back({.stack = time.stack, .weight = time.seconds - on_host});
  }
  return split;
}

}  // namespace

std::optional<Finding> slow_rank(const Run& run, const JobRanks& ranks) {
  if (ranks.size() < 2 || std::ranges::any_of(ranks, [](auto* rank) { return rank->times.empty(); })) return {};
  std::map<const WatchedRank*, Split> splits;
  for (const WatchedRank* rank : ranks) splits[rank] = split_of(*rank);
  const auto on_host = [&](const WatchedRank& rank) { return splits[&rank].on_host; };
  const auto waiting = [&](const WatchedRank& rank) { return splits[&rank].waiting; };
  const WatchedRank* late = std::ranges::max(ranks, {}, [&](auto* rank) { return on_host(*rank); });
  double wait = on_host(*late) - *median_of_others(ranks, late, on_host);
  const std::vector<WeightedStack>* stacks = &splits[late].host_stacks;
  if (wait < least_sampled_wait) {
    // One that waits less may only wait in a place that is not known as one, unless it stays in the user's own code.
    late = std::ranges::min(ranks, {}, [&](auto* rank) { return waiting(*rank); });
    wait = *median_of_others(ranks, late, waiting) - waiting(*late);
    stacks = &splits[late].unclear_stacks;
    const auto heaviest = std::ranges::max_element(*stacks, {}, &WeightedStack::weight);
    if (heaviest == stacks->end() || passes_through(late->stacks, heaviest->stack, "torch.autograd.")) return {};
  }
  // A host's work holds nobody up while the GPUs have work queued, and then their SMs are busy.
  const WatchedRank& other = *(late == ranks.front() ? ranks.back() : ranks.front());
  const RunGpu* gpu = other.gpu ? run.gpu(*other.gpu) : nullptr;
  if (const auto sms = gpu != nullptr && gpu->working ? gpu->working->mean("activity.sm") : std::nullopt) {
    wait = std::min(wait, 1 - *sms / 100);
  }
  if (wait < least_sampled_wait) return {};

  const StackId heaviest = std::ranges::max(*stacks, {}, &WeightedStack::weight).stack;
  const StackMeaning meaning = meaning_of(late->stacks, heaviest);
  const StackId common = own_frame_of(late->stacks, common_line(late->stacks, *stacks, least_share_of_host_work));
  const StackFrame& frame = late->stacks.frames[meaning.cause || common == 0 ? meaning.own_frame : common];
  const Place place{frame.line, meaning.inside};
  return Finding{.id = FindingId::slow_rank,
                 .saving = wait,
                 .headline = headline_of(wait, {}, place),
                 .evidence = formatted("{}{} for {} of the time, while it stays at this line{}.", name_of({late}),
                                       others_words(ranks.size(), 1), percent_text(wait),
                                       meaning.inside.empty() ? "" : ", in " + meaning.inside),
                 .advice = host_advice_for(meaning.cause),
                 .place = place,
                 .gpu = late->gpu,
                 .host = late->host,
                 .pid = late->pid,
                 .rank = late->identity.rank};
}

}  // namespace gpufacts::findings
