// In a window, the GPU's gaps are known exactly, and the samples that fall in them divide them among the activities.
//
// In a pause, the GPU's readings give only the sum I of its idle time, and the samples give the time U(a) of each
// activity. With q(a) the share of the time in which the windows saw long gaps during the activity's group:
//
//   longer(a) = U(a) q(a), scaled down where the sum L exceeds I
//   brief     = min(I - L, the windows' rate of brief gaps x the pause)
//
// Tracing lengthens brief gaps, so the pauses' rate of them replaces that of the windows. What is left of I goes to the
// largest of those, or else to the activities during which the readings were low.
#include "profile/idle_estimate.hpp"

namespace gpufacts::profile {
namespace {

constexpr double largest_share_of_tracing = 0.6;
/// With less untraced work than this, the windows must stand for it.
constexpr double least_untraced_seconds = 0.5;
/// Fewer samples of a group than this do not tell how idle the GPU is meanwhile.
constexpr double least_sampled_seconds = 0.04;

class Estimator {
 public:
  Estimator(const TimeTally& tally, const std::function<Judgement(const Activity&)>& judge)
      : tally_(tally), exact_(tally.exact) {
    for (const auto& [activity, times] : tally.sampled) {
      groups_[judgements_.emplace(activity, judge(activity)).first->second.group].add(times);
    }
  }

  IdleEstimate estimate(double seconds_of_tracing) && {
    for (const GapLength length : {brief, medium, stall}) {
      const auto part = [&](const Times& times) { return times.idle.at(length); };
      for (const auto& [activity, seconds] : sampled(part).scaled_to(part(exact_))) {
        (length == brief && !holds_up_the_host(activity) ? result_.brief : result_.longer).add(activity, seconds);
      }
    }
    for (const auto& [activity, seconds] : sampled(&Times::only_copying).scaled_to(exact_.only_copying)) {
      holds_up_the_host(activity) ? result_.longer.add(activity, seconds) : void(result_.only_copying += seconds);
    }
    result_.longer.add(sampled(&Times::untraced_stalled).scaled_to(exact_.untraced_stalled));
    if (exact_.untraced_working >= least_untraced_seconds) {
      add_untraced_work();
    } else {
      result_.tracing =
          std::min({result_.brief.total(), seconds_of_tracing, largest_share_of_tracing * traced_working()});
      result_.brief = result_.brief.scaled_to(result_.brief.total() - result_.tracing);
    }
    return std::move(result_);
  }

 private:
  template <class Part>
  [[nodiscard]] Split sampled(Part part) const {
    Split split;
    for (const auto& [activity, times] : tally_.sampled) split.add(activity, std::invoke(part, times));
    return split;
  }

  [[nodiscard]] bool holds_up_the_host(const Activity& activity) const {
    const auto found = judgements_.find(activity);
    return found != judgements_.end() && found->second.holds_up_the_host;
  }

  [[nodiscard]] double traced_working() const { return exact_.traced - exact_.idle[stall]; }

  /// The host may load a batch while the GPU still works on the last. The windows tell how often it does.
  [[nodiscard]] double share_in_longer_gaps(const Activity& activity) const {
    const Judgement& judgement = judgements_.at(activity);
    const Times& group = groups_.at(judgement.group);
    if (group.traced < least_sampled_seconds) {
      return judgement.holds_up_the_host || activity.state == HostState::silent ? 1 : 0;
    }
    const double others = judgement.holds_up_the_host ? group.idle[brief] + group.only_copying : 0;
    return (group.idle[medium] + group.idle[stall] + others) / group.traced;
  }

  void add_untraced_work() {
    const double pause = exact_.untraced_working;
    const auto rate_of = [&](double seconds) { return traced_working() > 0 ? seconds / traced_working() : 0; };
    Split longer;
    for (const auto& [activity, times] : tally_.sampled) {
      longer.add(activity, times.untraced_working * share_in_longer_gaps(activity));
    }
    // The readings do not see copies.
    const double copies = std::min(rate_of(result_.only_copying) * pause, exact_.idle_while_working);
    result_.only_copying += copies;
    const double idle = exact_.idle_while_working - copies;
    double longer_seconds = std::min(longer.total(), idle);
    double brief_seconds = std::min(idle - longer_seconds, rate_of(result_.brief.total()) * pause);
    const double rest = idle - longer_seconds - brief_seconds;
    double& largest = longer_seconds > brief_seconds ? longer_seconds : brief_seconds;
    if (largest >= rest) {
      largest += rest;
    } else {
      result_.longer.add(sampled(&Times::idle_while_working).scaled_to(rest));
    }
    result_.longer.add(longer.scaled_to(longer_seconds));
    result_.brief = result_.brief.scaled_to(brief_seconds / pause * (traced_working() + pause));
  }

  const TimeTally& tally_;
  const Times& exact_;
  std::map<Activity, Judgement> judgements_;
  std::map<std::uint64_t, Times> groups_;
  IdleEstimate result_;
};

}  // namespace

void Split::add(const Split& other) {
  for (const auto& [activity, seconds] : other) add(activity, seconds);
}

double Split::total() const {
  double sum = 0;
  for (const auto& [activity, seconds] : seconds_) sum += seconds;
  return sum;
}

Split Split::scaled_to(double new_total) const {
  Split scaled;
  const double old_total = total();
  if (old_total == 0) scaled.add({.stack = 0, .state = HostState::launching}, new_total);
  for (const auto& [activity, seconds] : seconds_) scaled.add(activity, seconds * new_total / old_total);
  return scaled;
}

IdleEstimate estimate_idle_time(const TimeTally& tally, const std::function<Judgement(const Activity&)>& judge,
                                double seconds_of_tracing) {
  return Estimator(tally, judge).estimate(seconds_of_tracing);
}

}  // namespace gpufacts::profile
