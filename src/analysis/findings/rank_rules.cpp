// Ranks that wait for one of them, and what is left of their collectives' time, which is the sending.
#include "analysis/findings/rank_rules.hpp"

#include "analysis/findings/groups.hpp"
#include "analysis/findings/rules.hpp"
#include "base/format.hpp"
#include "base/statistics.hpp"

namespace gpufacts::findings {
namespace {

using Traced = std::vector<const TracedProcess*>;

/// Sending half as much, as in a type of half the width.
constexpr double gain_of_half_the_bytes = 0.5;
/// Ranks that take turns on one GPU wait for each other in any case.
constexpr double least_wait_on_a_shared_gpu = 0.25;
/// A rank that waits for less than this share of the usual wait is late too.
constexpr double most_wait_of_a_late_rank = 0.3;
// Single collectives are compared if nearly all ranks have timed so many of the same ones.
constexpr std::size_t least_common_collectives = 16;
constexpr double nearly_all_ranks = 0.9;
/// A reason must account for this share of the wait.
constexpr double least_explained_wait = 0.4;
constexpr double least_excess_of_work = 1.15;
/// Sound GPUs of one model run within 5% of each other.
constexpr double most_clock_of_a_slow_gpu = 0.92;

bool is_a_collective(const OperatorUse& use) { return kernel_of(use).kernel_class == KernelClass::communication; }

/// The rank whose kernel was shortest came last and waited for nobody, so its time is that of the sending:
///
///   the share of sending = the sum of each collective's shortest time / the sum of its mean time
std::optional<double> sending_in_each_collective(const Traced& ranks) {
  std::map<std::uint32_t, std::vector<double>> seconds;
  for (const TracedProcess* rank : ranks) {
    // Otherwise they do not all take part in each.
    if (rank->collective_count != ranks.front()->collective_count) return std::nullopt;
    for (const TimedCollective& collective : rank->collectives)
      seconds[collective.number].push_back(collective.seconds);
  }
  std::erase_if(seconds, [&](const auto& entry) {
    return static_cast<double>(entry.second.size()) < nearly_all_ranks * static_cast<double>(ranks.size());
  });
  double shortest = 0;
  double mean = 0;
  for (const auto& [number, times] : seconds) {
    shortest += std::ranges::min(times);
    mean += std::reduce(times.begin(), times.end()) / static_cast<double>(times.size());
  }
  return seconds.size() >= least_common_collectives && mean > 0 ? std::optional(shortest / mean) : std::nullopt;
}

/// Shares of the time.
struct Collectives {
  const TracedProcess* latest;
  std::size_t late_count = 0;
  /// Of the usual rank: for the latest one, and for whichever comes last in each.
  double waiting_for_it = 0;
  double waiting = 0;
  /// What no computation overlaps.
  double exposed = 0;

  explicit Collectives(const Traced& ranks)
      : latest(std::ranges::min(ranks, {}, [](auto* rank) { return share_in_collectives(*rank); })) {
    const double least = share_in_collectives(*latest);
    const auto exposure = [](const TracedProcess& rank) { return rank.whole.only_communicating; };
    exposed = median_of_others(ranks, latest, exposure).value_or(exposure(*latest));
    const double usual = median_of_others(ranks, latest, share_in_collectives).value_or(least);
    waiting_for_it = std::min(usual - least, exposed);
    const double sending = std::min(least, usual * sending_in_each_collective(ranks).value_or(1));
    waiting = std::min(usual - sending, exposed);
    for (const TracedProcess* rank : ranks) {
      if (share_in_collectives(*rank) - least <= most_wait_of_a_late_rank * (usual - least)) ++late_count;
    }
  }
};

struct Why {
  std::string evidence;
  std::string advice;
  Place place{};
};

std::optional<double> clock_of(const Run& run, std::optional<std::int64_t> index) {
  const RunGpu* gpu = index ? run.gpu(*index) : nullptr;
  return gpu != nullptr && gpu->working ? gpu->working->mean("clocks.current.sm") : std::nullopt;
}

std::optional<Why> slow_gpu(const Run& run, const TracedProcess& late, const Traced& ranks) {
  const std::optional<double> clock = clock_of(run, late.gpu);
  const auto usual = median_of_others(ranks, &late, [&](const TracedProcess& rank) { return clock_of(run, rank.gpu); });
  if (!clock || !usual || *clock >= most_clock_of_a_slow_gpu * *usual) return std::nullopt;
  const Sums& sums = run.gpu(late.gpu)->working->sums;
  const std::string_view cause = sums.throttled_by_heat.mean() >= least_saving ? "is throttled by heat, and "
                                 : sums.throttled_by_power.mean() >= least_saving
                                     ? "is throttled by its power limit, and "
                                     : "";
  return Why{.evidence = formatted("Its GPU {}ran at {:.0f} MHz, where the others ran at {:.0f} MHz.", cause,
                                   *clock / 1e6, *usual / 1e6),
             .advice = "Run `gpufacts check --load` on that host, or move the rank to another GPU."};
}

/// The line at which its kernels take the most time beyond another rank's, with that share of the time.
std::pair<const OperatorUse*, double> extra_kernels(const TracedProcess& late, const TracedProcess& other) {
  std::map<std::string, double> shares;
  for (const auto& [process, sign] : {std::pair(&late, 1.0), std::pair(&other, -1.0)}) {
    for (const OperatorUse& use : process->whole.operators) {
      if (is_a_collective(use) || use.place.file.empty()) continue;
      shares[own_line_of(use.place).short_name()] += sign * use.seconds / process->whole.span.seconds();
    }
  }
  const auto most = std::ranges::max_element(shares, {}, [](const auto& entry) { return entry.second; });
  for (const OperatorUse& use : late.whole.operators) {
    if (most == shares.end() || is_a_collective(use)) continue;
    if (own_line_of(use.place).short_name() == most->first) return {&use, most->second};
  }
  return {nullptr, 0};
}

Why why_late(const Run& run, const TracedProcess& late, const Traced& ranks, double wait) {
  const auto computing = [](const TracedProcess& rank) {
    return rank.whole.kernel_seconds() / rank.whole.span.seconds() - share_in_collectives(rank);
  };
  const double extra_computing = computing(late) - *median_of_others(ranks, &late, computing);
  const auto idle = std::ranges::find_if(late.whole.idle, [](const IdleUse& use) { return !use.place.file.empty(); });
  if (extra_computing < wait / 2) {
    if (idle == late.whole.idle.end()) return {"Its host is late to launch them.", host_advice_for({})};
    return {.evidence = "Its host is at this line meanwhile, and gives its GPU nothing to do.",
            .advice = host_advice_for(idle->cause),
            .place = idle->place};
  }
  if (std::optional<Why> why = slow_gpu(run, late, ranks)) return *why;
  const TracedProcess& other = *std::ranges::max(ranks, {}, [](auto* rank) { return share_in_collectives(*rank); });
  const auto extra = extra_kernels(late, other);
  const auto* use = extra.first;
  const double share = extra.second;
  Why why{.evidence = formatted("Its kernels take {} of the time more than theirs.", percent_text(extra_computing)),
          .advice = "Give every rank the same work. If it has, run `gpufacts check --load` on that host.",
          .place = use != nullptr && share >= least_explained_wait * wait ? own_line_of(use->place) : Place()};
  const auto flops = [](const TracedProcess& rank) {
    return rank.whole.step && rank.whole.step->flops ? std::optional(*rank.whole.step->flops) : std::nullopt;
  };
  const std::optional<double> usual = median_of_others(ranks, &late, flops);
  if (use == nullptr || usual <= 0 || !usual || flops(late) < least_excess_of_work * *usual) return why;
  const bool others_run_it = std::ranges::any_of(other.whole.operators, [&](const OperatorUse& theirs) {
    return theirs.place.short_name() == use->place.short_name();
  });
  why.evidence = formatted("It does {:.1f} times their arithmetic in a step, such as {}.", *flops(late) / *usual,
                           operator_text(*use));
  why.advice = others_run_it ? "Its batches are larger or longer. Give every rank the same number of tokens or samples."
                             : host_advice_for({});
  return why;
}

}  // namespace

std::string host_advice_for(std::optional<IdleCause> cause) {
  if (cause == IdleCause::data_loading) {
    return "Its data comes late. Look at its host's cores and storage, and at the size of its share.";
  }
  if (cause == IdleCause::checkpointing) return "Save less often, from all ranks in parts, or in the background.";
  if (cause == IdleCause::compiling) return "It keeps compiling. Give all ranks the same few shapes.";
  return "Share that work among all ranks, or do it in the background or less often.";
}

std::string others_words(std::size_t ranks, std::size_t late) {
  return formatted(" {} the other {} waiting", late > 1 ? formatted("and {} more keep", late - 1) : "keeps",
                   ranks - late > 1 ? std::to_string(ranks - late) : "rank");
}

std::optional<Finding> slow_rank(const Run& run, const std::vector<const TracedProcess*>& ranks) {
  if (ranks.size() < 2) return {};
  const Collectives times(ranks);
  const auto shares_a_gpu = [&](auto* rank) { return std::ranges::count(ranks, rank->gpu, &TracedProcess::gpu) > 1; };
  const double least_wait = shares_a_gpu(ranks.front()) ? least_wait_on_a_shared_gpu : least_saving;
  if (times.waiting < least_wait) return {};
  const TracedProcess& late = *times.latest;
  Finding finding{.id = FindingId::slow_rank, .saving = times.waiting};
  if (times.waiting_for_it < std::max(least_wait, times.waiting / 2)) {
    finding.evidence =
        formatted("Uneven steps: the ranks take turns to come last, and each waits for the others for {} of the time.",
                  percent_text(times.waiting));
    finding.advice = "Give the ranks equally long batches in each step, by sorting or packing the samples.";
    finding.headline = headline_of(times.waiting, run.profile->step, {});
    return finding;
  }
  const Why why = why_late(run, late, ranks, times.waiting_for_it);
  return Finding{.id = FindingId::slow_rank,
                 .saving = times.waiting_for_it,
                 .headline = headline_of(times.waiting_for_it, run.profile->step, why.place),
                 .evidence = formatted(
                     "{}{} in collectives for {} of the time. {}", rank_name(late.rank, late.host, late.pid),
                     others_words(ranks.size(), times.late_count), percent_text(times.waiting_for_it), why.evidence),
                 .advice = why.advice,
                 .place = why.place,
                 .gpu = late.gpu,
                 .host = late.host,
                 .pid = late.pid,
                 .rank = late.rank};
}

std::optional<Finding> communication(const Run& run, const std::vector<const TracedProcess*>& ranks) {
  if (ranks.empty()) return {};
  const Collectives times(ranks);
  const double sending = times.exposed - times.waiting;
  const std::vector<OperatorUse>& operators = times.latest->whole.operators;
  const auto largest = std::ranges::find_if(operators, is_a_collective);
  if (sending < least_saving || largest == operators.end()) return {};
  const std::string& kernel = kernel_of(*largest).name;
  Finding finding{.id = FindingId::communication, .place = largest->place, .kernels = {kernel}};
  if (ranks.size() == 1) finding.gpu = ranks.front()->gpu;
  if (ranks.front()->world_size > std::ssize(ranks)) {
    finding.kind = Finding::Kind::standstill;
    finding.evidence = formatted(
        "Collectives that no computation overlapped took {} of the time, such as {}. That is sending, or waiting for "
        "one of the ranks that this result does not hold.",
        percent_text(sending), kernel);
    finding.advice =
        "Save each rank's result with --json -o 'p-%h-%p.json'. `gpufacts profile --from p-*.json` then tells which.";
    return finding;
  }
  finding.saving = gain_of_half_the_bytes * sending;
  finding.headline = headline_of(*finding.saving, run.profile->step, finding.place);
  finding.evidence = formatted(
      "Communication: {} of the time went to sending between GPUs that no computation overlapped, such as {}.",
      percent_text(sending), kernel);
  finding.advice =
      "Send half as much, with a smaller data type or gradient accumulation, or overlap it with computation. "
      "`gpufacts topo` shows the links.";
  return finding;
}

}  // namespace gpufacts::findings
