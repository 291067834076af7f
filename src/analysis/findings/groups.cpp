#include "analysis/findings/groups.hpp"

#include "analysis/findings/rules.hpp"
#include "analysis/places.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts::findings {
namespace {

constexpr std::size_t most_named_kernels = 5;
/// A kernel with less of its group's time than this is not named.
constexpr double least_named_share = 0.03;
/// A line with this much of a group's time is the place of it.
constexpr double most_of_a_group = 0.6;
constexpr double nearly_all_of_a_group = 0.85;
/// A line with less of a cause's idle time than this is not named.
constexpr double least_place_share = 0.2;
/// The idle time of a shorter span is that of starting up.
constexpr double shortest_span_seconds = 0.4;

}  // namespace

std::string operator_text(const OperatorUse& use) {
  return use.name + (use.sizes.empty() ? "" : " of " + use.sizes) + (use.type.empty() ? "" : " in " + use.type) +
         (use.is_backward ? ", in the backward pass" : "");
}

Operators::Operators(const Case& subject, const std::function<bool(const OperatorUse&)>& belongs) : subject_(subject) {
  for (const OperatorUse& use : subject.phase->operators) {
    if (!use.kernels.empty() && belongs(use)) all_.push_back(&use);
  }
}

double Operators::sum(const std::function<double(const OperatorUse&)>& part) const {
  double sum = 0;
  for (const OperatorUse* use : all_) sum += part(*use);
  return sum;
}

Place Operators::place(double least_share) const {
  std::vector<WeightedStack> weighted;
  for (const OperatorUse* use : all_) weighted.push_back({.stack = use->stack, .weight = use->seconds});
  const StackId line = common_line(subject_.process->stacks, weighted, least_share);
  return line != 0 || empty() ? place_of(subject_.process->stacks, line) : largest().place;
}

Place Operators::own_place() const { return own_line_of(place(nearly_all_of_a_group)); }

std::optional<Finding> Operators::finding(FindingId id, double saved_seconds, std::string evidence,
                                          std::string advice) const {
  const double saving = subject_.saving_of(saved_seconds);
  if (saving < least_saving) return {};
  Finding finding{.id = id,
                  .saving = saving,
                  .evidence = std::move(evidence),
                  .advice = std::move(advice),
                  .place = place(most_of_a_group)};
  std::map<std::string, double> seconds_by_name;
  for (const OperatorUse* use : all_) {
    for (const OperatorUse::Kernel& kernel : use->kernels) seconds_by_name[kernel.kind.name] += kernel.seconds;
  }
  const double least_named_seconds = least_named_share * seconds();
  for (const auto& [name, its_seconds] : seconds_by_name) {
    if (its_seconds >= least_named_seconds) finding.kernels.push_back(name);
  }
  std::ranges::stable_sort(finding.kernels, std::greater(),
                           [&](const std::string& name) { return seconds_by_name[name]; });
  finding.kernels.resize(std::min(finding.kernels.size(), most_named_kernels));
  return finding;
}

Waiting::Waiting(const Case& subject, IdleCause cause) : cause_(cause) {
  if (subject.phase->span.seconds() < shortest_span_seconds) return;
  for (const IdleUse& use : subject.phase->idle) {
    if (use.cause != cause) continue;
    share += use.share;
    if (largest == nullptr && !use.place.file.empty()) largest = &use;
  }
  if (largest != nullptr && largest->share < least_place_share * share) largest = nullptr;
}

bool Waiting::passes_through(const Case& subject, std::string_view function) const {
  return largest != nullptr && gpufacts::passes_through(subject.process->stacks, largest->stack, function);
}

Finding Waiting::finding(const Case& subject, FindingId id, std::string_view title, std::string_view details,
                         std::string advice) const {
  const bool is_spread = largest != nullptr && largest->share < most_of_a_group * share;
  const auto stalls = subject.phase->stalls.find(cause_);
  return {.id = id,
          .saving = share,
          .coverage = subject.phase->coverage,
          .evidence = formatted("{}: the GPU was idle for {} of the time{}.{}", title, percent_text(share),
                                is_spread && cause_ != IdleCause::launching && cause_ != IdleCause::allocating
                                    ? formatted(", {} at this line", percent_text(largest->share))
                                    : "",
                                details),
          .advice = std::move(advice),
          .place = largest != nullptr ? largest->place : Place(),
          .times = stalls != subject.phase->stalls.end() ? stalls->second : std::vector<TimeSpan>()};
}

bool is_dispatching(const Case& subject, const IdleUse& use) {
  const std::string_view package = split(use.place.inside, '.').front();
  if (use.cause != IdleCause::host_work || !is_among(package, "jax optax flax equinox")) return false;
  const Waiting launching(subject, IdleCause::launching);
  return launching.share >= use.share && launching.largest != nullptr &&
         launching.largest->place.short_name() == use.place.short_name();
}

double sum_under(const Case& subject, std::string_view function, double StackUse::*part) {
  double sum = 0;
  for (const StackUse& use : subject.phase->stacks) {
    if (function.empty() || passes_through(subject.process->stacks, use.stack, function)) sum += use.*part;
  }
  return sum;
}

double sum_in_optimizer(const Case& subject, double StackUse::*part) {
  double sum = 0;
  for (const StackUse& use : subject.phase->stacks) {
    if (is_in_optimizer(subject.process->stacks, use.stack)) sum += use.*part;
  }
  return sum;
}

Place common_place(const Case& subject, double StackUse::*part, double least_share) {
  const Stacks& stacks = subject.process->stacks;
  std::vector<WeightedStack> weighted;
  for (const StackUse& use : subject.phase->stacks) {
    weighted.push_back({.stack = use.stack, .weight = use.*part});
  }
  return place_of(stacks, common_line(stacks, weighted, least_share));
}

Place own_line_of(const Place& place) { return place.called_from ? Place{*place.called_from} : place; }

}  // namespace gpufacts::findings
