#include "bench/runner.hpp"

#include <algorithm>
#include <optional>
#include <thread>

#include "base/time.hpp"
#include "os/threads.hpp"

namespace gpufacts::bench {
namespace {

struct Hand {
  Pulse pulse;
  Shared<std::optional<Outcome>> outcome;

  void settle(Outcome how) {
    outcome.update([&](std::optional<Outcome>& known) { known = known.value_or(how); });
  }
};

std::shared_ptr<Hand> start_hand(const std::function<void(Pulse&)>& work) {
  auto hand = std::make_shared<Hand>();
  hand->pulse.begin("starting", 0);
  start_detached([hand, work] {
    try {
      work(hand->pulse);
      hand->settle({});
    } catch (const Cancelled&) {
      hand->settle({Outcome::interrupted});
    } catch (const std::exception& error) {
      hand->settle({Outcome::failed, error.what()});
    }
  });
  return hand;
}

}  // namespace

void Pulse::begin(std::string activity, double done) {
  state_.update([&](State& state) { state = {std::move(activity), done, state.time}; });
  beat();
}

void Pulse::beat() {
  if (is_cancelled_) throw Cancelled();
  state_.update([](State& state) { state.time = steady_seconds(); });
}

std::vector<Outcome> run_watched(const std::vector<std::function<void(Pulse&)>>& work, double timeout_seconds,
                                 const Watcher& watcher) {
  std::vector<std::shared_ptr<Hand>> hands;
  std::transform(work.begin(), work.end(), std::back_inserter(hands), start_hand);
  std::optional<double> stopped_at;
  for (unsigned turn = 0;; ++turn) {
    std::optional<Pulse::State> slowest;
    for (const auto& hand : hands) {
      const Pulse::State state = hand->pulse.state();
      if (steady_seconds() - state.time > timeout_seconds) hand->settle({Outcome::hung, state.activity});
      if (stopped_at && steady_seconds() - *stopped_at > 0.4) hand->settle({Outcome::interrupted});
      if (stopped_at || hand->outcome.copy()) hand->pulse.cancel();
      if (!hand->outcome.copy() && (!slowest || state.done < slowest->done)) slowest = state;
    }
    if (!slowest) break;
    if (!stopped_at && turn % 10 == 0 && !watcher(slowest->activity, slowest->done)) stopped_at = steady_seconds();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  std::vector<Outcome> outcomes;
  std::transform(hands.begin(), hands.end(), std::back_inserter(outcomes),
                 [](const auto& hand) { return *hand->outcome.copy(); });
  return outcomes;
}

}  // namespace gpufacts::bench
