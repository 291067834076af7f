#include "track/recorder.hpp"

#include "nvidia/gpm.hpp"
#include "os/threads.hpp"
#include "track/ownership.hpp"

namespace gpufacts::track {
namespace {

std::shared_ptr<Shared<RecordingBuilder>> builder_from(double start) {
  auto shared = std::make_shared<Shared<RecordingBuilder>>();
  shared->update([&](RecordingBuilder& builder) { builder.start(start); });
  return shared;
}

}  // namespace

Recorder::Feed::Feed(const Gpu& gpu, const Needs& needs, const Options& options)
    : known(gpu),
      builder(builder_from(options.start)),
      subscription(gpu.id(), needs,
                   [shared = builder, listener = options.listener](const auto& sample, const History& history) {
                     const std::optional<Interval> added = shared->update(
                         [&](RecordingBuilder& building) { return building.add(sample, history.energy, owner_of); });
                     if (added && listener) listener(sample->gpu, *added);
                   }) {}

Recorder::Recorder(const std::vector<Gpu>& gpus, const Options& options) : start_(options.start) {
  Needs needs = options.needs;
  needs.add({.interval_seconds = never,
             .fields = FieldSet::with(averaged).add({"memory.used", "temperature.gpu"}),
             .slow_fields = {"name", "memory.total", "clocks.max.sm", "mig.mode.current", "compute_cap",
                             "power.default_limit"},
             .instances = true,
             .energy = true,
             .throttling = true});
  needs.fields.add<Scope::process>({"pid", "type", "name", "container"});
  fields_ = needs.request().all_fields();
  for (const Gpu& gpu : gpus) feeds_.emplace_back(gpu, needs, options);
  if (start_ != never) return;
  const Deadline ready_by = deadline_in(options.patience_seconds);
  for (const Feed& feed : feeds_) static_cast<void>(feed.subscription.fresh(ready_by));
  start_ = steady_seconds();
  for (const Feed& feed : feeds_) feed.builder->update([&](RecordingBuilder& builder) { builder.start(start_); });
}

Recording Recorder::recording_of(const Feed& feed, RecordingBuilder builder) const {
  Recording recording = std::move(builder).finish(Sample::never_answered(feed.known.id(), fields_, start_));
  recording.gpu.keep_names_of(feed.known);
  return recording;
}

std::vector<Recording> Recorder::so_far() const {
  std::vector<Recording> recordings;
  for (const Feed& feed : feeds_) {
    const std::shared_ptr<const Sample> last = feed.subscription.latest();
    RecordingBuilder builder = feed.builder->copy();
    builder.stop(last ? last->clock : steady_seconds());
    recordings.push_back(recording_of(feed, std::move(builder)));
  }
  return recordings;
}

std::vector<Recording> Recorder::finish(double duration, double patience_seconds) {
  const double stop = start_ + duration;
  // The last sample must be far enough from the one before for GPM to cover it.
  double ready_at = stop;
  for (const Feed& feed : feeds_) {
    feed.builder->update([&](RecordingBuilder& builder) { builder.stop(stop); });
    const auto last = feed.subscription.latest();
    if (last && last->clock < stop) ready_at = std::max(ready_at, last->clock + nvidia::Gpm::shortest_interval);
  }
  pause_until(deadline_at(ready_at));

  const Deadline deadline = deadline_in(patience_seconds);
  for (const Feed& feed : feeds_) feed.subscription.ask();
  std::vector<Recording> recordings;
  for (const Feed& feed : feeds_) {
    const bool is_covered = feed.builder->update([](const RecordingBuilder& builder) { return builder.is_complete(); });
    if (!is_covered && !feed.subscription.is_hung()) static_cast<void>(feed.subscription.covering(stop, deadline));
    recordings.push_back(recording_of(feed, feed.builder->copy()));
  }
  return recordings;
}

}  // namespace gpufacts::track
