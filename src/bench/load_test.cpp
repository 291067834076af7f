#include "bench/load_test.hpp"

#include <algorithm>
#include <deque>

#include "base/format.hpp"
#include "base/time.hpp"
#include "bench/burn.hpp"
#include "bench/suite.hpp"
#include "track/recorder.hpp"

namespace gpufacts::bench {
namespace {

/// Often enough to see a short slowdown twice.
constexpr double sample_seconds = 0.35;
constexpr double patience_seconds = 2;
constexpr double patience_after_interrupt = 0.25;
/// Readings lag behind the load by up to this long.
constexpr double settling_seconds = 0.7;

bool in_the_same_state(const Gpu& one, const Gpu& other) {
  constexpr auto keys =
      std::to_array<GpuKey>({"clocks_event_reasons.active", "pcie.link.gen.current", "pcie.link.width.current"});
  return std::all_of(keys.begin(), keys.end(), [&](GpuKey key) { return one[key] == other[key]; });
}

class LoadTester {
 public:
  LoadTester(const Snapshot& snapshot, bool even_if_busy, double timeout_seconds, const Watcher& watcher)
      : snapshot_(snapshot),
        targets_(targets_in(snapshot, even_if_busy)),
        timeout_seconds_(timeout_seconds),
        watcher_(watcher) {}

  LoadTest run(double seconds) && {
    std::vector<Gpu> boards;
    for (const Target& target : targets_) boards.push_back(target.board);
    const track::Needs needs{.interval_seconds = sample_seconds,
                             .fields = {"pcie.link.gen.current", "pcie.link.width.current"},
                             .xids = true};
    recorder_.emplace(boards, track::Recorder::Options{.needs = needs, .patience_seconds = patience_seconds});

    run_benchmarks();
    test_all_memory();
    load_all(seconds);

    test_.seconds = recorder_->seconds();
    std::vector<Recording> recordings =
        recorder_->finish(test_.seconds, test_.was_interrupted ? patience_after_interrupt : patience_seconds);
    for (std::size_t i = 0; i < targets_.size(); ++i) test_.gpus[i].recording = std::move(recordings[i]);
    return std::move(test_);
  }

 private:
  /// Those that no earlier stage has lost.
  [[nodiscard]] std::vector<std::size_t> usable() const {
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < targets_.size() && !test_.was_interrupted; ++i) {
      const LoadedGpu& gpu = test_.gpus[i];
      const bool is_stuck = gpu.benchmarks.hung_in || (gpu.memory_outcome && gpu.memory_outcome->kind == Outcome::hung);
      if (!gpu.benchmarks.refused && !gpu.benchmarks.error && !is_stuck) places.push_back(i);
    }
    return places;
  }

  void run_benchmarks() {
    Plan plan = Plan::of_every_test();
    plan.timeout_seconds = timeout_seconds_;
    SuiteResults suite = run_suite(snapshot_, targets_, plan, watcher_);
    test_.was_interrupted = suite.was_interrupted;
    for (GpuResults& results : suite.gpus) test_.gpus.push_back({std::move(results)});
  }

  void test_all_memory() {
    const std::vector<std::size_t> places = usable();
    const auto findings = std::make_shared<std::deque<Shared<MemoryFindings>>>(targets_.size());
    std::vector<Task> work;
    for (const std::size_t i : places) {
      const auto test = [findings, i, target = targets_[i]](Heartbeat& heartbeat) {
        const MemoryFindings found = test_memory(target, heartbeat);
        findings->at(i).update([&](MemoryFindings& shared) { shared = found; });
      };
      work.push_back({.cuda_ordinal = targets_[i].cuda_ordinal(), .work = test});
    }
    const std::vector<Outcome> outcomes = run_watched(work, timeout_seconds_, watcher_);
    for (std::size_t n = 0; n < places.size(); ++n) {
      test_.gpus[places[n]].memory_outcome = outcomes[n];
      test_.gpus[places[n]].memory = findings->at(places[n]).copy();
      test_.was_interrupted |= outcomes[n].kind == Outcome::interrupted;
    }
  }

  struct Observation {
    std::shared_ptr<Shared<BurnState>> state = std::make_shared<Shared<BurnState>>();
    /// The first sample under load, and the last.
    std::array<std::shared_ptr<const Sample>, 2> samples{};
    std::vector<std::array<Gpu, 2>> states{};

    void note(const Gpu& earlier, const Gpu& later) {
      const auto is_known = [&](const std::array<Gpu, 2>& pair) {
        return in_the_same_state(pair[0], earlier) && in_the_same_state(pair[1], later);
      };
      if (std::none_of(states.begin(), states.end(), is_known)) states.push_back({earlier, later});
    }
  };

  // Readings lag behind the load, so its first moments do not count.
  std::string observe(const std::vector<std::size_t>& places, std::vector<Observation>& observations,
                      double seconds) const {
    double rate = 0;
    double hottest = 0;
    for (std::size_t n = 0; n < places.size(); ++n) {
      const BurnState state = observations[n].state->copy();
      const auto sample = recorder_->latest(places[n]);
      auto& [first, last] = observations[n].samples;
      rate += state.latest_rate;
      if (sample) hottest = std::max(hottest, sample->gpu.number("temperature.gpu").value_or(0));
      const bool is_loaded =
          state.seconds > std::min(settling_seconds, seconds / 2) && state.result.verified.is(Reason::not_read);
      if (!sample || sample == last || sample->gpu.fault() || !is_loaded) continue;
      if (!first) first = sample;
      if (const auto previous = std::exchange(last, sample)) observations[n].note(previous->gpu, sample->gpu);
    }
    return formatted("{}{}", hottest > 0 ? formatted("{:.0f} °C, ", hottest) : "", display(rate, Unit::flops));
  }

  void load_all(double seconds) {
    const std::vector<std::size_t> places = usable();
    std::vector<Observation> observations(places.size());
    std::vector<Task> work;
    for (std::size_t n = 0; n < places.size(); ++n) {
      const auto state = observations[n].state;
      const auto load = [state, target = targets_[places[n]], seconds](Heartbeat& heartbeat) {
        burn(target, seconds, heartbeat, *state);
      };
      work.push_back({.cuda_ordinal = targets_[places[n]].cuda_ordinal(), .work = load});
    }
    const std::vector<Outcome> outcomes = run_watched(work, timeout_seconds_, [&](const std::string&, double done) {
      return watcher_(
          formatted("load: {:.0f} s left, {}", seconds * (1 - done), observe(places, observations, seconds)), done);
    });
    for (std::size_t n = 0; n < places.size(); ++n) {
      LoadedGpu& gpu = test_.gpus[places[n]];
      gpu.burn_outcome = outcomes[n];
      gpu.burn = observations[n].state->copy();
      test_.was_interrupted |= outcomes[n].kind == Outcome::interrupted;
      const auto& [first, last] = observations[n].samples;
      gpu.mean_power = gpu.hot_seconds = Missing{Reason::no_data, "the load was too short"};
      gpu.under_load = observations[n].states;
      if (first == last) continue;
      gpu.mean_power = SampleDelta(*first, *last).mean_power();
      gpu.hot_seconds = SampleDelta(*first, *last).throttled(&Sums::throttled_by_heat).map(&Integral::value);
    }
  }

  const Snapshot& snapshot_;
  const std::vector<Target> targets_;
  const double timeout_seconds_;
  const Watcher& watcher_;
  std::optional<track::Recorder> recorder_;
  LoadTest test_;
};

}  // namespace

LoadTest run_load_test(const Snapshot& snapshot, double seconds, bool even_if_busy, double timeout_seconds,
                       const Watcher& watcher) {
  return LoadTester(snapshot, even_if_busy, timeout_seconds, watcher).run(seconds);
}

}  // namespace gpufacts::bench
