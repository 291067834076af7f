#include "analysis/findings/groups.hpp"
#include "analysis/findings/rules.hpp"
#include "base/format.hpp"

namespace gpufacts::findings {
namespace {

constexpr double least_slowdown = 1.25;
/// A phase whose steps have this factor fewer or more kernels is other work, such as an evaluation.
constexpr double largest_change_of_kernels = 1.5;
/// A cause explains the slow-down if its fix would save this share of it.
constexpr double least_explained_share = 0.5;

using Line = std::pair<std::string, std::int64_t>;

struct Cost {
  Place place;
  bool is_idle = false;
  double seconds = 0;
};

/// In each step.
std::map<std::pair<Line, bool>, Cost> costs_in(const Phase& phase) {
  std::map<std::pair<Line, bool>, Cost> costs;
  const auto add = [&](const Place& place, bool is_idle, double seconds) {
    Cost& cost = costs[{{place.file, place.line}, is_idle}];
    cost = {.place = place, .is_idle = is_idle, .seconds = cost.seconds + seconds};
  };
  for (const IdleUse& use : phase.idle) add(use.place, true, use.share * phase.step->seconds);
  for (const OperatorUse& use : phase.operators)
    add(use.place, false, use.share * (1 - phase.idle_share()) * phase.step->seconds);
  return costs;
}

Cost largest_growth(const Phase& fast, const Phase& slow) {
  auto before = costs_in(fast);
  Cost largest;
  for (const auto& [key, cost] : costs_in(slow)) {
    const double growth = cost.seconds - before[key].seconds;
    if (growth > largest.seconds) largest = {.place = cost.place, .is_idle = cost.is_idle, .seconds = growth};
  }
  return largest;
}

}  // namespace

std::optional<Finding> slowdown(const Case& subject, std::vector<Finding> (*causes_in)(const Case&)) {
  // Of each phase, the loss against the fastest like it that came before.
  const Phase* fast = nullptr;
  const Phase* slow = nullptr;
  std::optional<double> began;
  double lost_seconds = 0;
  const Phase* best = nullptr;
  for (const Phase& phase : subject.process->phases) {
    if (!phase.step || !subject.phase->step) continue;
    const double kernels = static_cast<double>(phase.step->kernels) / static_cast<double>(subject.phase->step->kernels);
    const bool is_alike = std::max(kernels, 1 / kernels) <= largest_change_of_kernels;
    if (!is_alike && (!phase.has_optimizer() || phase.step->is_micro_batch)) continue;
    if (best == nullptr || phase.step->seconds < best->step->seconds) best = &phase;
    if (phase.step->seconds < least_slowdown * best->step->seconds) continue;
    lost_seconds += phase.span.seconds() * (1 - best->step->seconds / phase.step->seconds);
    if (!began) began = phase.span.start;
    if (slow != nullptr && slow->step->seconds > phase.step->seconds) continue;
    fast = best;
    slow = &phase;
  }
  const double saving = lost_seconds / subject.phase->span.seconds();
  if (slow == nullptr || saving < least_saving / 2) return {};

  const double extra = slow->step->seconds - fast->step->seconds;
  const Cost growth = largest_growth(*fast, *slow);
  Finding finding{
      .id = FindingId::slowed_down,
      .saving = saving,
      .evidence = formatted(
          "The run became {:.1f} times slower after {}: a step went from {} to {}, which cost {} of the whole run.",
          slow->step->seconds / fast->step->seconds, display(*began, Unit::seconds),
          display(fast->step->seconds, Unit::seconds), display(slow->step->seconds, Unit::seconds),
          percent_text(saving)),
      .advice = "The trace shows no fix. Look for what changes or piles up from step to step.",
      .times = {{*began, std::max(*began, slow->span.end)}}};
  if (growth.seconds >= least_saving * extra) {
    finding.place = growth.place;
    finding.evidence +=
        formatted(" The GPU {} {} longer in each step{}.", growth.is_idle ? "idles" : "works",
                  display(growth.seconds, Unit::seconds), growth.place.file.empty() ? "" : " at this line");
  }
  Case later = subject;
  later.phase = slow;
  for (const Finding& cause : causes_in(later)) {
    if (cause.saving.value_or(0) * slow->step->seconds < least_explained_share * extra) continue;
    finding.advice = cause.advice;
    if (!cause.place.file.empty()) finding.place = cause.place;
    break;
  }
  finding.headline = headline_of(extra / slow->step->seconds, slow->step, finding.place);
  return finding;
}

}  // namespace gpufacts::findings
