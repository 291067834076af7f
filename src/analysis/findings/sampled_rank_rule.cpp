// A rank's thread waits for its GPU wherever the queue ends, so a late one shows by host work that only it has.
#include "analysis/findings/case.hpp"
#include "analysis/findings/rank_rules.hpp"
#include "analysis/places.hpp"
#include "analysis/stack_meaning.hpp"
#include "analysis/thread_states.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts::findings {
namespace {

/// Samples of stacks are coarser than kernels' times.
constexpr double least_sampled_wait = 0.15;
/// The line to name has at least this share of the host's work under it.
constexpr double least_share_of_host_work = 0.6;
/// A collective that waits keeps fewer of the SMs active than this.
constexpr double most_sm_share_of_waiting = 0.4;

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
  const bool lacks_the_gil = rival_for_the_gil(rank) != nullptr;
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
    const bool is_on_host =
        is_known_work || is_in_other_library || lacks_the_gil || contains(frame.line.source, "sleep(");
    const double on_host = is_on_host ? time.seconds : time.gil_seconds;
    split.on_host += on_host / all;
    split.host_stacks.push_back({.stack = time.stack, .weight = on_host});
    split.unclear_stacks.push_back({.stack = time.stack, .weight = time.seconds - on_host});
  }
  return split;
}

using Splits = std::map<const WatchedRank*, Split>;

/// In percent.
std::optional<double> working_mean(const Run& run, const WatchedRank& rank, GpuKey key) {
  const RunGpu* gpu = rank.gpu ? run.gpu(*rank.gpu) : nullptr;
  return gpu != nullptr && gpu->working ? gpu->working->mean(key) : std::nullopt;
}

Place place_of_host_work(const WatchedRank& late, const std::vector<WeightedStack>& stacks, const WatchedRank& other) {
  const StackMeaning meaning = meaning_of(late.stacks, std::ranges::max(stacks, {}, &WeightedStack::weight).stack);
  const StackId common = own_frame_of(late.stacks, common_line(late.stacks, stacks, least_share_of_host_work));
  // A line under which the others wait, such as the call of `main`, tells nothing.
  const auto is_common = [&](StackId id) { return other.stacks.frames[id].line == late.stacks.frames[common].line; };
  const StackId of_other = std::ranges::max(other.times, {}, &StackTime::seconds).stack;
  const bool tells = !meaning.cause && common != 0 && std::ranges::none_of(other.stacks.path_to(of_other), is_common);
  return {late.stacks.frames[tells ? common : meaning.own_frame].line, meaning.inside};
}

std::optional<Finding> late_host(const Run& run, const JobRanks& ranks, Splits& splits) {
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
  if (const auto sms = working_mean(run, other, "activity.sm")) wait = std::min(wait, 1 - *sms / 100);
  if (wait < least_sampled_wait) return {};

  const StackMeaning meaning = meaning_of(late->stacks, std::ranges::max(*stacks, {}, &WeightedStack::weight).stack);
  const ThreadState* rival = meaning.cause ? nullptr : rival_for_the_gil(*late);
  const Place place =
      rival != nullptr ? standing_place(late->stacks, rival->stack).first : place_of_host_work(*late, *stacks, other);
  const std::string why = rival != nullptr
                              ? "another of its threads holds the GIL at this line"
                              : "it stays at this line" + (place.inside.empty() ? "" : ", in " + place.inside);
  return Finding{.id = FindingId::slow_rank,
                 .saving = wait,
                 .headline = headline_of(wait, {}, place),
                 .evidence = formatted("{}{} for {} of the time, while {}.", name_of({late}),
                                       others_words(ranks.size(), 1), percent_text(wait), why),
                 .advice = rival != nullptr ? std::string(advice_for_the_gil) : host_advice_for(meaning.cause),
                 .place = place,
                 .gpu = late->gpu,
                 .host = late->host,
                 .pid = late->pid,
                 .rank = late->identity.rank};
}

/// All wait for their GPUs, but one does so before the collective in which the others wait.
std::optional<Finding> late_gpu(const JobRanks& ranks, Splits& splits) {
  const auto place_of_wait = [](const WatchedRank* rank) {
    return standing_place(rank->stacks, std::ranges::max(rank->times, {}, &StackTime::seconds).stack).first;
  };
  const auto late = std::ranges::find_if(ranks, [&](auto* rank) { return alone_has_no_collective(*rank, ranks); });
  if (late == ranks.end()) return {};
  const Place place = place_of_wait(*late);
  double wait = splits[*late].waiting;
  for (const WatchedRank* rank : ranks) {
    if (rank != *late && place_of_wait(rank).short_name() == place.short_name()) return {};
    wait = std::min(wait, splits[rank].waiting);
  }
  if (wait < least_sampled_wait) return {};
  return Finding{.id = FindingId::slow_rank,
                 .saving = wait,
                 .headline = headline_of(wait, {}, place),
                 .evidence = formatted("{}{} for {} of the time, while it waits at this line for kernels of its own.",
                                       name_of({*late}), others_words(ranks.size(), 1), percent_text(wait)),
                 .advice =
                     "Its GPU has more work than the others', or is slower. Starting the job under "
                     "`gpufacts profile` names the kernels.",
                 .place = place,
                 .gpu = (*late)->gpu,
                 .host = (*late)->host,
                 .pid = (*late)->pid,
                 .rank = (*late)->identity.rank};
}

/// To the sensors, collectives that wait look like kernels that are too small.
std::optional<Finding> waiting_in_turns(const Run& run, const JobRanks& ranks, Splits& splits) {
  double wait = 1;
  for (const WatchedRank* rank : ranks) {
    const std::optional<double> kernels = working_mean(run, *rank, "activity.graphics");
    const std::optional<double> sms = working_mean(run, *rank, "activity.sm");
    if (!kernels || !sms || *sms > most_sm_share_of_waiting * *kernels) return {};
    wait = std::min({wait, splits[rank].waiting, (*kernels - *sms) / 100});
  }
  if (wait < least_sampled_wait) return {};
  return Finding{.id = FindingId::waiting,
                 .kind = Finding::Kind::standstill,
                 .evidence = formatted(
                     "The job makes progress, and no rank is always the late one. But every rank waits for {} of the "
                     "time or more, while its GPU does little, as in a collective.",
                     percent_text(wait)),
                 .advice =
                     "The ranks may take turns to come last, or the sending may be slow. Starting the job under "
                     "`gpufacts profile` tells which."};
}

}  // namespace

std::optional<Finding> slow_rank(const Run& run, const JobRanks& ranks) {
  if (ranks.size() < 2 || std::ranges::any_of(ranks, [](auto* rank) { return rank->times.empty(); })) return {};
  Splits splits;
  for (const WatchedRank* rank : ranks) splits[rank] = split_of(*rank);
  std::optional<Finding> late = late_host(run, ranks, splits);
  if (!late) late = late_gpu(ranks, splits);
  return late ? late : waiting_in_turns(run, ranks, splits);
}

}  // namespace gpufacts::findings
