#include "top/local_feed.hpp"

#include <algorithm>

#include "analysis/availability.hpp"
#include "history/history_file.hpp"
#include "os/streams.hpp"

namespace gpufacts::top {
namespace {

/// However seldom the screen changes, it shows the last second, and a hang is found in time.
constexpr double longest_sample_seconds = 1;

track::Needs top_needs(const Snapshot& machine, double interval) {
  FieldSet fields{"pcie.tx",
                  "enforced.power.limit",
                  "clocks_event_reasons.active",
                  "temperature.gpu.tlimit",
                  "memory.total",
                  "memory.free",
                  "memory.reserved",
                  "memory.unattributed",
                  "mig.profile",
                  "availability",
                  "availability.reason",
                  "claim.user"};
  for (const Field* field : graphed_fields) {
    if (field->scope == Scope::gpu) fields.add(*field);
  }
  const auto has_links = [](const Gpu& gpu) { return gpu.integer("nvlink.active").value_or(0) > 0; };
  if (std::ranges::any_of(machine.gpus, has_links)) fields.add({"nvlink.rx", "nvlink.tx"});
  return {.interval_seconds = std::min(interval, longest_sample_seconds),
          .fields = fields.add(FieldSet::of(Scope::process)),
          .slow_fields = {"name", "clocks.max.sm", "temperature.slowdown", "fan.speed"},
          .xids = true};
}

}  // namespace

LocalFeed::LocalFeed(const Snapshot& machine, double interval, double timeout_seconds)
    : system_(machine.system),
      host_load_(HostLoad::begun()),
      source_(machine, top_needs(machine, interval)),
      monitor_(machine, source_, steady_seconds() + timeout_seconds),
      earlier_idleness_(history::path_of_the_units_history()) {}

Watched LocalFeed::look() {
  versions_.refresh(system_);
  host_load_.read(system_);
  system_.set("timestamp", utc_timestamp(wall_time()));
  Watched watched;
  watched.snapshot.system = system_;
  for (const LiveGpu& live : monitor_.update()) {
    Gpu& gpu = watched.snapshot.gpus.emplace_back(live.gpu);
    if (gpu.fault()) derive_availability(gpu);
    earlier_idleness_.add_to(gpu);
    watched.events[gpu.index()] = {.silent_seconds = live.age, .recent_xids = live.sample->recent_xids};
  }
  return watched;
}

void LocalFeed::refresh(Scene& scene) { scene.machines.front().advance(look(), steady_seconds()); }

bool LocalFeed::wait(Deadline deadline) {
  wait_for_input(standard_input, deadline);
  return false;
}

void LocalFeed::set_interval(double seconds) { source_.set_interval(std::min(seconds, longest_sample_seconds)); }

}  // namespace gpufacts::top
