#include "track/stuck_watch.hpp"

#include "analysis/standstill.hpp"

namespace gpufacts::track {
namespace {

constexpr double stuck_after_seconds = 600;
constexpr double seconds_to_watch_stacks = 5;
constexpr double seconds_between_watches = 60;

Finding by_sensors_alone() {
  return {.id = FindingId::hung,
          .evidence = "A kernel has spun without moving memory, and the job's processes cannot be seen.",
          .advice = "`gpufacts profile --for 5` names the rank and the line where it can see them."};
}

}  // namespace

Needs StuckWatch::needs() {
  Needs needs{.interval_seconds = never,
              .fields = {"utilization.gpu", "utilization.memory", "power.draw"},
              .slow_fields = {"power.default_limit", "pci.bus_id"}};
  needs.slow_fields.add<Scope::process>({"pid", "type", "name"});
  return needs;
}

StuckWatch::~StuckWatch() {
  if (watch_) watch_->finish();
}

void StuckWatch::add(const LiveGpu& live) {
  Interval interval;
  if (live.previous) {
    interval = {.start = live.previous->clock, .end = live.sample->clock, .sums = live.sample->sums};
    interval.sums.add(live.previous->sums, -1);
  }
  gpus_->update([&](job::GpuWatch& gpus) { gpus.add(live.gpu, interval); });
}

void StuckWatch::take_in(const std::vector<WatchedRank>& ranks, const std::vector<std::int64_t>& suspects) {
  hangs_.clear();
  std::set<std::int64_t> explained;
  for (const JobRanks& job : jobs_among(ranks)) {
    std::optional<std::int64_t> witness;
    for (const std::int64_t index : suspects) {
      const auto may_be_on_it = [&](const WatchedRank* rank) { return rank->gpu.value_or(index) == index; };
      if (std::ranges::none_of(job, may_be_on_it)) continue;
      explained.insert(index);
      witness = index;
    }
    const std::optional<Standstill> standstill = standstill_of(job);
    if (!witness || !standstill || !standstill->is_alarming) continue;
    const auto stuck = std::make_shared<const Finding>(standstill->finding);
    for (const WatchedRank* rank : job) {
      for (const std::int64_t index : rank->gpu ? std::vector{*rank->gpu} : suspects) hangs_[index] = {stuck, *witness};
    }
  }
  for (const std::int64_t index : suspects) {
    if (!explained.contains(index)) hangs_[index] = {std::make_shared<const Finding>(by_sensors_alone()), index};
  }
}

void StuckWatch::mark(std::vector<LiveGpu>& gpus) {
  const auto spinning_seconds = [&](std::int64_t index) {
    return gpus_->update([&](const job::GpuWatch& seen) { return seen.spinning_seconds(index); });
  };
  std::vector<std::int64_t> suspects;
  for (const LiveGpu& live : gpus) {
    // The watch ends as the ten minutes do.
    if (spinning_seconds(live.gpu.index()) >= stuck_after_seconds - seconds_to_watch_stacks) {
      suspects.push_back(live.gpu.index());
    }
  }
  const double since = steady_seconds() - watch_started_at_;
  const bool is_over = watch_ && since >= seconds_to_watch_stacks;
  if (is_over) watch_->ask_for_last_look();
  if (is_over && (watch_->wait_for_last_look({}) || since >= seconds_between_watches)) {
    take_in(std::exchange(watch_, {})->finish().ranks, suspects);
  } else if (!watch_ && !suspects.empty() && since >= seconds_between_watches) {
    watch_started_at_ = steady_seconds();
    watch_.emplace(HostWatch::Options{.start = watch_started_at_, .gpus = gpus_, .attaches = true});
  }
  std::erase_if(hangs_, [&](const auto& entry) { return std::ranges::count(suspects, entry.second.witness) == 0; });
  for (LiveGpu& live : gpus) {
    const auto hang = hangs_.find(live.gpu.index());
    live.stuck = hang != hangs_.end() ? hang->second.stuck : nullptr;
    live.stuck_seconds = live.stuck ? spinning_seconds(hang->second.witness) : 0;
    const Reading<double> readings = either(live.gpu.number("utilization.memory"), live.gpu.number("activity.memory"));
    live.gpu.set("stuck", live.stuck ? Reading(true) : readings.map([](double) { return false; }));
  }
}

}  // namespace gpufacts::track
