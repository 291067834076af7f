#include "track/account.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"

namespace gpufacts::track {
namespace {

constexpr double batch_seconds = 1e-3;
constexpr std::size_t most_batches = 2048;
/// Regions that follow each other on the GPU overlap by a little, where the clocks' offset steps.
constexpr double most_overlap_in_a_spread = 0.01;

Missing was_given_no(std::string_view what) { return {Reason::no_data, formatted("the region was given no {}", what)}; }

/// Takes the FLOPs as the seconds that they would need at the GPU's highest clock.
Reading<double> reachable_rate(double flops, double seconds, const Reading<double>& least_seconds) {
  if (least_seconds.value_or(0) <= seconds) return flops / seconds;
  return Missing{Reason::implausible,
                 "the GPU cannot do that many FLOPs in that time; check them and their precision, "
                 "and that the region holds its kernels"};
}

// A batch's regions take their share of what accrued over the batch.
Integral share_of(const Timeline& timeline, double start, double end, double seconds) {
  const Integral whole = timeline.between(start, end);
  return {whole.value * seconds / (end - start), whole.seconds * seconds / (end - start)};
}

double unmeasured_part(double seconds, const Integral& sum) {
  // Sums of many regions carry some rounding.
  constexpr double rounding_share = 1e-3;
  return seconds - sum.seconds > rounding_share * seconds ? seconds - sum.seconds : 0;
}

}  // namespace

void Account::Batch::absorb(const Batch& other) {
  start = std::min(start, other.start);
  end = std::max(end, other.end);
  count += other.count;
  seconds += other.seconds;
  squared_seconds += other.squared_seconds;
  items += other.items;
  item_seconds += other.item_seconds;
  streak_seconds = std::max(streak_seconds, other.streak_seconds);
}

void Account::add_batch(const Batch& batch) {
  if (!waiting_.empty()) {
    Batch& last = waiting_.back();
    if (std::max(batch.end, last.end) - std::min(batch.start, last.start) <= batch_seconds) return last.absorb(batch);
  }
  if (waiting_.size() == most_batches) {
    for (std::size_t i = 0; i < most_batches / 2; ++i) {
      waiting_[i] = waiting_[2 * i];
      waiting_[i].absorb(waiting_[2 * i + 1]);
    }
    waiting_.resize(most_batches / 2);
  }
  waiting_.push_back(batch);
}

double Account::add(const EndedRegion& region) {
  const double seconds = times_.add(region.start, region.end);
  const Work work = region.has_failed ? Work() : region.work;
  const double item_seconds = work.items > 0 ? item_times_.add(region.start, region.end) : 0;
  ++count_;
  if (region.has_failed) ++failed_count_;
  seconds_ += seconds;
  overlapping_seconds_ += region.seconds() - seconds;
  streak_.add(region);
  flops_.at(static_cast<std::size_t>(work.precision)) += work.flops;
  if (work.flops > 0) flop_seconds_ += flop_times_.add(region.start, region.end);
  items_ += work.items;
  item_seconds_ += item_seconds;

  const auto add_part = [&](const IntervalUnion::Piece& piece, double share) {
    add_batch({.start = piece.start,
               .end = piece.end,
               .count = share,
               .seconds = piece.seconds,
               .squared_seconds = share * seconds * seconds,
               .items = share * work.items,
               .item_seconds = share * item_seconds,
               .streak_seconds = streak_.end - streak_.start});
  };
  for (const IntervalUnion::Piece& piece : times_.growth()) add_part(piece, piece.seconds / seconds);
  if (times_.growth().empty()) add_part({.start = region.start, .end = region.end, .seconds = 0}, 1);
  return seconds;
}

void Account::count_untimed(const Missing& why) {
  ++untimed_;
  why_untimed_ = why;
}

void Account::count_all_as_untimed(const Missing& why) {
  const std::uint64_t all = count_ + untimed_;
  *this = Account();
  untimed_ = all;
  why_untimed_ = why;
}

void Account::settle(const Batch& batch, const History& history, const Energy& quality) {
  const double start = start_for_sampling(batch.start, batch.end);
  const Integral span = history.energy.between(start, batch.end);
  energy_ += share_of(history.energy, start, batch.end, batch.seconds);
  throttling_ += share_of(history.throttling, start, batch.end, batch.seconds);
  if (span.seconds > 0) {
    quality_.method = std::max(quality_.method, quality.method);
    quality_.resolution = std::max(quality_.resolution, quality.resolution);
    quality_.includes_cpu |= quality.includes_cpu;
    if (batch.streak_seconds < quality.resolution) short_count_ += batch.count;
  }
  if (!covers_all_of(batch.end - start, span)) return;

  const double watts = span.value / span.seconds;
  whole_items_ += batch.items;
  item_joules_ += watts * batch.item_seconds;
  // Merges the batch's mean and deviations into the account's, in a form that does not cancel.
  const double batch_mean = watts * batch.seconds / batch.count;
  const double within =
      watts * watts * std::max(0.0, batch.squared_seconds - batch.seconds * batch.seconds / batch.count);
  const double shift = batch_mean - mean_joules_;
  squared_deviations_ += within + shift * shift * whole_count_ * batch.count / (whole_count_ + batch.count);
  whole_count_ += batch.count;
  mean_joules_ += shift * batch.count / whole_count_;
}

void Account::settle(const History& history, const EnergyState& energy, double until) {
  std::erase_if(waiting_, [&](const Batch& batch) {
    if (batch.end <= until) settle(batch, history, energy.quality_since(batch.start));
    return batch.end <= until;
  });
  if (waiting_.empty()) waiting_.shrink_to_fit();
}

std::optional<double> Account::waiting_until() const {
  if (waiting_.empty()) return std::nullopt;
  return std::ranges::max(waiting_, {}, &Batch::end).end;
}

void Account::add_energy(Summary& summary) const {
  if (energy_.seconds > 0) {
    Energy energy = quality_;
    energy.joules = energy_.value;
    energy.unmeasured_seconds = unmeasured_part(seconds_, energy_);
    summary.energy = energy;
    summary.power_mean = energy_.value / energy_.seconds;
    summary.too_short = short_count_ > static_cast<double>(count_) / 2;
  }
  if (whole_count_ > 0) {
    summary.energy_mean = mean_joules_;
    summary.energy_spread = Missing{Reason::no_data, "a spread needs at least two regions that used energy"};
  }
  if (whole_count_ > 0 && overlapping_seconds_ > most_overlap_in_a_spread * seconds_) {
    summary.energy_spread = Missing{Reason::no_data, "the regions overlap, so their energies cannot be told apart"};
  } else if (std::round(whole_count_) > 1 && mean_joules_ > 0) {
    summary.energy_spread = 100 * std::sqrt(squared_deviations_ / (whole_count_ - 1)) / mean_joules_;
  }
  if (whole_items_ > 0) summary.energy_per_item = item_joules_ / whole_items_;
}

void Account::add_work(Summary& summary, const Peaks& peaks) const {
  const auto lacks = [&](std::string_view what) {
    return failed_count_ == count_ ? Missing{Reason::no_data, "every region ended with an exception"}
                                   : was_given_no(what);
  };
  if (item_seconds_ > 0) {
    summary.items_per_second = items_ / item_seconds_;
  } else {
    summary.items_per_second = summary.energy_per_item = lacks("items");
  }
  if (flop_seconds_ <= 0) {
    summary.flops_per_second = summary.mfu = lacks("FLOPs");
    return;
  }
  double flops = 0;
  Reading<double> seconds_at_peak = 0.0;
  Reading<double> least_seconds = 0.0;
  for (std::size_t precision = 0; precision < precision_count; ++precision) {
    const double done = flops_.at(precision);
    if (done == 0) continue;
    flops += done;
    const Reading<Peak> peak = peaks(static_cast<Precision>(precision));
    const auto add_done = [&](double sum, double rate) { return sum + done / rate; };
    seconds_at_peak = combine(seconds_at_peak, peak.map(&Peak::rated), add_done);
    least_seconds = combine(least_seconds, peak.map(&Peak::highest), add_done);
  }
  summary.flops_per_second = reachable_rate(flops, flop_seconds_, least_seconds);
  summary.mfu = combine(summary.flops_per_second, seconds_at_peak,
                        [&](double, double seconds) { return 100 * seconds / flop_seconds_; });
}

Summary Account::summary(const Peaks& peaks, const Gaps& gaps) const {
  const Missing no_region = why_untimed_.value_or(Missing{Reason::no_data, "no region of that name has ended"});
  Summary summary = empty_summary(count_ > 0 ? gaps.energy : no_region);
  summary.untimed = untimed_;
  if (count_ == 0) return summary;
  summary.count = count_;
  summary.seconds = seconds_;
  summary.throttled_seconds = throttling_.seconds > 0 ? Reading<double>(throttling_.value) : gaps.throttling;
  summary.throttled_unmeasured_seconds = unmeasured_part(seconds_, throttling_);
  add_energy(summary);
  add_work(summary, peaks);
  return summary;
}

Summary empty_summary(const Missing& why) {
  return {.energy = why,
          .energy_mean = why,
          .energy_spread = why,
          .power_mean = why,
          .throttled_seconds = why,
          .flops_per_second = why,
          .mfu = why,
          .items_per_second = why,
          .energy_per_item = why};
}

Measurement measurement_of(const UnreadRegions::Entry& entry, const Reading<Peak>& peak, const Gaps& gaps) {
  const EndedRegion& region = entry.region;
  const Reading<double> seconds =
      region.seconds() > 0 ? Reading<double>(region.seconds()) : Missing{Reason::no_data, "the region took no time"};
  Reading<Energy> energy = Energy{.joules = entry.watts * entry.own_seconds,
                                  .method = entry.method,
                                  .resolution = entry.resolution,
                                  .includes_cpu = entry.includes_cpu};
  if (!entry.has_energy) {
    energy = gaps.energy;
  } else if (entry.is_too_short) {
    energy = Missing{Reason::no_data, formatted("too short for the sensor: {:.1f} ms, with readings {:.0f} ms apart",
                                                1e3 * region.seconds(), 1e3 * entry.resolution)};
  }
  const auto done = [&](double amount, std::string_view what) -> Reading<double> {
    if (region.has_failed) return Missing{Reason::no_data, "the region ended with an exception"};
    return amount > 0 ? Reading<double>(amount) : was_given_no(what);
  };
  const Reading<double> joules = energy.map(&Energy::joules);
  const Reading<double> items = done(region.work.items, "items");
  const Reading<double> flops_per_second = done(region.work.flops, "FLOPs").map([&](double flops) {
    const Reading<double> least_seconds = peak.map([&](const Peak& known) { return flops / known.highest; });
    return seconds.map([&](double time) { return reachable_rate(flops, time, least_seconds); });
  });
  return {.start = region.start,
          .seconds = region.seconds(),
          .energy = energy,
          .power_mean = combine(joules, seconds, [&](double, double) { return entry.watts; }),
          .throttled_seconds = entry.has_throttling ? Reading<double>(entry.throttled_seconds) : gaps.throttling,
          .flops_per_second = flops_per_second,
          .mfu = combine(flops_per_second, peak, [](double rate, const Peak& most) { return 100 * rate / most.rated; }),
          .items_per_second = combine(items, seconds, std::divides()),
          .energy_per_item = combine(items, joules, [](double count, double all) { return all / count; }),
          .failed = region.has_failed,
          .missed_before = entry.missed_before};
}

}  // namespace gpufacts::track
