#include "track/monitor.hpp"

#include <thread>

#include "base/time.hpp"

namespace gpufacts::track {

void Monitor::Recent::add(const Sample& sample) {
  previous = std::exchange(newest, std::make_shared<const Sample>(sample));
  if (spaced.empty() || sample.time - spaced.back()->time >= 15) spaced.push_back(newest);
  if (spaced.size() > 4) spaced.pop_front();
}

Monitor::Watched::Watched(const Gpu& gpu, const Needs& needs)
    : known(gpu),
      silence(std::make_shared<const Sample>(Sample::absent(static_cast<unsigned>(gpu.index()), {Reason::timed_out}))),
      subscription(static_cast<unsigned>(gpu.index()), needs, [shared = recent](const Sample& sample, const History&) {
        shared->update([&](Recent& samples) { samples.add(sample); });
      }) {}

Monitor::Monitor(const Snapshot& known, const Needs& needs) : needs_(needs) {
  for (const Gpu& gpu : known.gpus) watched_.emplace_back(gpu, needs);
}

void Monitor::warm_up() const {
  const Deadline deadline = deadline_in(0.85);
  for (const Watched& one : watched_) static_cast<void>(one.subscription.fresh(deadline));
  std::this_thread::sleep_for(std::chrono::duration<double>(nvml::Gpm::shortest_interval));
  for (const Watched& one : watched_) static_cast<void>(one.subscription.fresh(deadline));
}

void Monitor::set_interval(double seconds) {
  needs_.interval = seconds;
  for (Watched& one : watched_) one.subscription.change(needs_);
}

std::vector<LiveGpu> Monitor::look() const {
  std::vector<LiveGpu> gpus;
  for (const Watched& one : watched_) {
    const Recent recent = one.recent->copy();
    const auto sample = recent.newest ? recent.newest : one.silence;
    const double now = steady_seconds();
    LiveGpu& live = gpus.emplace_back(
        LiveGpu{sample, sample->gpu, now - sample->time, !recent.newest || is_stale(*sample, now), recent.previous});
    if (recent.previous) live.oldest = recent.spaced.front();
    for (const auto& [field, reading] : one.known.entries()) {
      if (reading && !live.gpu.get(*field) && !field->is(moving)) live.gpu.put(*field, reading);
    }
    if (!live.is_stale) continue;
    const Missing silence{Reason::timed_out};
    live.gpu.set_fault(silence);
    live.gpu.processes = silence;
    live.gpu.mig.clear();
    for (const auto& entry : sample->gpu.entries()) {
      if (entry.field->is(moving)) live.gpu.put(*entry.field, silence);
    }
  }
  return gpus;
}

}  // namespace gpufacts::track
