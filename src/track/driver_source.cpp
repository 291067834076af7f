#include "track/driver_source.hpp"

#include "nvidia/gpm.hpp"
#include "os/threads.hpp"

namespace gpufacts::track {
namespace {

/// A view that is paused takes none, and needs only the newest when it goes on.
constexpr std::size_t longest_queue = 8;
/// With the pause that rates take, a second.
constexpr double warm_up_seconds = 0.85;

}  // namespace

DriverSource::Feed::Feed(const GpuId& gpu, const Needs& needs)
    : subscription(gpu, needs, [shared = queue](const std::shared_ptr<const Sample>& sample, const History&) {
        shared->update([&](auto& samples) {
          samples.push_back(sample);
          if (samples.size() > longest_queue) samples.pop_front();
        });
      }) {}

DriverSource::DriverSource(const Snapshot& machine, const Needs& needs, Start start) : needs_(needs) {
  needs_.add(StuckWatch::needs());
  for (const Gpu& gpu : machine.gpus) feeds_.emplace_back(gpu.id(), needs_);
  if (start == Start::at_once) return;
  const Deadline deadline = deadline_in(warm_up_seconds);
  for (const Feed& feed : feeds_) static_cast<void>(feed.subscription.fresh(deadline));
  pause_until(deadline_in(nvidia::Gpm::shortest_interval));
  for (const Feed& feed : feeds_) static_cast<void>(feed.subscription.fresh(deadline));
}

std::vector<std::shared_ptr<const Sample>> DriverSource::take() {
  std::vector<std::shared_ptr<const Sample>> all;
  for (const Feed& feed : feeds_) {
    feed.queue->update([&](auto& samples) {
      all.insert(all.end(), samples.begin(), samples.end());
      samples.clear();
    });
    // A hung sampler cannot tell of itself.
    const auto latest = feed.subscription.latest();
    if (latest && latest->silent_seconds > 0) all.push_back(latest);
  }
  return all;
}

void DriverSource::set_interval(double seconds) {
  needs_.interval_seconds = seconds;
  for (Feed& feed : feeds_) feed.subscription.change(needs_);
}

}  // namespace gpufacts::track
