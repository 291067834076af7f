#include "track/recording_builder.hpp"

#include <algorithm>

namespace gpufacts::track {
namespace {

// When either list is full, its neighbours merge until it is half as long.
constexpr std::size_t most_intervals = 4096;
constexpr std::size_t most_power_steps = 16384;
constexpr std::size_t most_recent_power_steps = 16384;
constexpr std::size_t most_processes = 768;
/// In percent. A desktop's drawing stays below it.
constexpr double busy_utilization = 10;
/// In seconds. A source misses one sample whenever it changes its method, which only its coverage need tell.
constexpr double shortest_outage = 0.3;
/// A last sample that is late by less than this is no hang.
constexpr double shortest_silence = 0.05;

std::optional<double> value_of(const Reading<double>& reading) {
  return reading ? std::optional(*reading) : std::nullopt;
}

}  // namespace

std::optional<Interval> RecordingBuilder::add(const std::shared_ptr<const Sample>& sample, const Timeline& energy,
                                              const OwnerOf& owner_of) {
  if (is_complete()) return std::nullopt;
  std::optional<Interval> added;
  const bool has_started = sample->clock > start_;
  if (has_started) {
    added = previous_ ? add_interval(*previous_, *sample) : add_hang_at_start(*sample);
    add_power(*sample, energy);
  } else {
    recording_.was_busy_before = sample->gpu.number("utilization.gpu").value_or(0) > busy_utilization;
  }
  const Gpu earlier = std::exchange(recording_.gpu, sample->gpu);
  recording_.gpu.keep_lasting_readings_of(earlier);
  note_processes(sample->gpu, owner_of);
  previous_ = sample;
  return added;
}

std::optional<Interval> RecordingBuilder::add_hang_at_start(Sample first) {
  first.delay = Missing{Reason::timed_out};
  return add_interval(Sample{.clock = start_}, first);
}

std::optional<Interval> RecordingBuilder::add_interval(const Sample& from, const Sample& to) {
  Interval interval{.start = std::max(from.clock, start_) - start_, .end = std::min(to.clock, stop_) - start_};
  if (interval.seconds() <= 0) return std::nullopt;
  // A long gap that reaches past an end tells nothing of its part inside.
  const bool is_inside = from.clock >= start_ && to.clock <= stop_;
  if (is_inside || !to.delay) {
    const double share_inside = interval.seconds() / (to.clock - from.clock);
    Sums change = to.sums;
    change.add(from.sums, -1);
    interval.sums.add(change, share_inside);
  }
  interval.peak_memory = value_of(to.gpu.number("memory.used"));
  interval.hottest = value_of(to.gpu.number("temperature.gpu"));
  add_outages(to, interval);

  std::vector<Interval>& intervals = recording_.intervals;
  if (intervals.size() == most_intervals) {
    shortest_interval_ = 2 * intervals.back().end / most_intervals;
    for (const Interval& old : std::exchange(intervals, {})) append(old);
  }
  append(interval);
  return interval;
}

void RecordingBuilder::append(const Interval& interval) {
  std::vector<Interval>& intervals = recording_.intervals;
  if (!intervals.empty() && intervals.back().seconds() < shortest_interval_) return intervals.back().absorb(interval);
  intervals.push_back(interval);
}

void RecordingBuilder::add_outages(const Sample& sample, const Interval& interval) {
  std::vector<Outage>& outages = recording_.outages;
  const std::set<std::size_t> went_on = std::exchange(ongoing_outages_, {});
  for (const SourceState& state :
       sample.delay ? std::vector{SourceState{whole_gpu, sample.delay}} : source_states(sample)) {
    if (!state.trouble) {
      sources_that_worked_.insert(state.source.id);
      continue;
    }
    const auto same = std::find_if(outages.begin(), outages.end(), [&](const Outage& outage) {
      return outage.source == state.source && outage.why.reason == state.trouble->reason;
    });
    const auto place = static_cast<std::size_t>(same - outages.begin());
    if (same == outages.end())
      outages.push_back({.source = state.source, .why = *state.trouble, .start = interval.start, .spells = 0});
    outages[place].seconds += interval.seconds();
    if (!went_on.contains(place)) ++outages[place].spells;
    ongoing_outages_.insert(place);
  }
}

void RecordingBuilder::add_power(const Sample& sample, const Timeline& energy) {
  std::vector<PowerStep>& steps = recording_.power_steps;
  for (const PowerStep& step : sample.new_power) {
    const PowerStep inside{
        .start = std::max(step.start, start_) - start_, .end = std::min(step.end, stop_) - start_, .watts = step.watts};
    if (inside.end <= inside.start) continue;
    if (steps.size() == most_power_steps) {
      shortest_step_ = 2 * steps.back().end / most_power_steps;
      for (const PowerStep& old : std::exchange(steps, {})) append(old);
    }
    append(inside);
    recording_.recent_power.push_back(inside);
    if (recording_.recent_power.size() > most_recent_power_steps) recording_.recent_power.pop_front();
  }
  // In pieces, since the timeline's past grows coarse.
  const double since = previous_ ? std::max(previous_->energy.until, start_) : start_;
  energy_ += energy.between(since, std::max(since, std::min(stop_, sample.energy.until)));
}

void RecordingBuilder::append(const PowerStep& step) {
  std::vector<PowerStep>& steps = recording_.power_steps;
  if (steps.empty() || step.start - steps.back().start >= shortest_step_) return steps.push_back(step);
  PowerStep& last = steps.back();
  const double last_seconds = last.end - last.start;
  const double seconds = step.end - step.start;
  last.watts = (last.watts * last_seconds + step.watts * seconds) / (last_seconds + seconds);
  last.end = step.end;
}

void RecordingBuilder::note_processes(const Gpu& gpu, const OwnerOf& owner_of) {
  if (gpu.why_no_processes()) return;
  for_each_listed(gpu, [&](const Gpu&, const Process& process) {
    const auto known = std::find_if(processes_.begin(), processes_.end(),
                                    [&](const SeenProcess& seen) { return seen.process["pid"] == process["pid"]; });
    if (known == processes_.end() && is_compute(process) && processes_.size() < most_processes) {
      const bool is_earlier = start_ == never;
      processes_.push_back(
          {.process = process, .owner = owner_of(process, is_earlier), .was_there_before = is_earlier});
    } else if (known != processes_.end() && known->process["name"].is(Reason::timed_out)) {
      known->process = process;
      known->owner = owner_of(process, known->was_there_before);
    }
  });
  recording_.processes = std::vector<SeenProcess>();
}

Recording RecordingBuilder::finish(const Sample& silence) && {
  const Sample last = previous_ ? *previous_ : Sample{.clock = start_, .gpu = silence.gpu};
  const Sample end = last.clock < stop_ ? last.while_hung(stop_) : last;
  if (last.clock < stop_) {
    add_interval(last, end);
    const Gpu earlier = std::exchange(recording_.gpu, end.gpu);
    recording_.gpu.keep_lasting_readings_of(earlier);
  }
  std::erase_if(recording_.outages, [&](const Outage& outage) {
    const bool was_never_offered = is_refusal(outage.why) && !sources_that_worked_.contains(outage.source.id);
    const double shortest = outage.source != whole_gpu               ? shortest_outage
                            : outage.why.reason == Reason::timed_out ? shortest_silence
                                                                     : 0;
    return was_never_offered || outage.seconds < shortest;
  });

  Energy energy = end.energy.quality_since(start_);
  energy.joules = energy_.value;
  energy.unmeasured_seconds = energy_.unmeasured_of(stop_ - start_);
  recording_.energy =
      energy_.seconds > 0 ? Reading<Energy>(energy) : end.energy.trouble.value_or(Missing{Reason::no_data});
  recording_.processes = recording_.processes ? Reading(std::move(processes_)) : *end.gpu.why_no_processes();
  recording_.xid_counts = end.xids();
  return std::move(recording_);
}

}  // namespace gpufacts::track
