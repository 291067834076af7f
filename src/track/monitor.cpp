#include "track/monitor.hpp"

#include "analysis/availability.hpp"
#include "track/driver_source.hpp"

namespace gpufacts::track {
namespace {

constexpr double seconds_between_spaced = 15;
constexpr std::size_t most_spaced = 4;

Gpu while_starting(Gpu gpu) {
  const Missing not_yet{Reason::not_read, "the GPU has not answered yet"};
  gpu.withdraw_moving_readings(not_yet);
  gpu.put(GpuKey("state"), not_yet);
  gpu.fill(Scope::gpu, {"memory.total", "availability"}, not_yet);
  return gpu;
}

}  // namespace

Monitor::Monitor(const Snapshot& known, DriverSource& source, double first_samples_due)
    : source_(source), system_(known.system), first_samples_due_(first_samples_due), spaced_(known.gpus.size()) {
  for (const Gpu& gpu : known.gpus) {
    Sample none_yet{.clock = steady_seconds(), .gpu = gpu};
    const Missing fault = gpu.fault().value_or(Missing{Reason::timed_out});
    none_yet.gpu.withdraw_moving_readings(fault);
    const bool is_starting = fault.reason == Reason::timed_out && none_yet.clock < first_samples_due;
    gpus_.push_back({.sample = std::make_shared<const Sample>(none_yet),
                     .gpu = is_starting ? while_starting(gpu) : none_yet.gpu,
                     .is_starting = is_starting});
  }
}

std::optional<std::size_t> Monitor::place_of(const Gpu& gpu) const {
  std::optional<std::size_t> by_index;
  for (std::size_t place = 0; place < gpus_.size(); ++place) {
    const Gpu& ours = gpus_[place].gpu;
    const bool both_have_uuids = ours["uuid"] && gpu["uuid"];
    if (both_have_uuids && ours["uuid"] == gpu["uuid"]) return place;
    if (!both_have_uuids && ours.index() == gpu.index()) by_index = place;
  }
  return by_index;
}

void Monitor::add(std::size_t place, const std::shared_ptr<const Sample>& sample) {
  LiveGpu& live = gpus_[place];
  const Gpu before = std::exchange(live.gpu, sample->gpu);
  live.gpu.keep_names_of(before);
  live.is_starting = false;
  const std::shared_ptr<const Sample> previous = std::exchange(live.sample, sample);

  std::deque<std::shared_ptr<const Sample>>& spaced = spaced_[place];
  if (sample->gpu.fault()) {
    spaced.clear();
    live.previous = live.oldest = nullptr;
    return;
  }
  if (!spaced.empty()) live.previous = previous;
  if (spaced.empty() || sample->clock - spaced.back()->clock >= seconds_between_spaced) spaced.push_back(sample);
  if (spaced.size() > most_spaced) spaced.pop_front();
  if (live.previous) live.oldest = spaced.front();
}

// A sampler knows neither its GPU's siblings nor the reading before.
void Monitor::judge_availability() {
  Snapshot machine;
  machine.system = system_;
  std::vector<LiveGpu*> judged;
  std::vector<Gpu> readings_before;
  for (LiveGpu& live : gpus_) {
    if (live.is_starting || !live.gpu.holds(GpuKey("availability"))) continue;
    if (live.previous) {
      Gpu& before = readings_before.emplace_back();
      before.set("index", live.gpu.index());
      before.set("clocks_event_reasons.active", live.previous->gpu["clocks_event_reasons.active"]);
    }
    judged.push_back(&live);
    machine.gpus.push_back(std::move(live.gpu));
  }
  derive_availability(machine, std::move(readings_before));
  for (std::size_t i = 0; i < judged.size(); ++i) judged[i]->gpu = std::move(machine.gpus[i]);
}

const std::vector<LiveGpu>& Monitor::update(const std::function<void(const LiveGpu&)>& after_each) {
  const bool are_overdue = steady_seconds() >= first_samples_due_;
  const std::vector<std::shared_ptr<const Sample>> samples = source_.take();
  for (const std::shared_ptr<const Sample>& sample : samples) {
    const std::optional<std::size_t> place = place_of(sample->gpu);
    if (!place || (gpus_[*place].is_starting && sample->silent_seconds > 0 && !are_overdue)) continue;
    add(*place, sample);
    stuck_.add(gpus_[*place]);
    if (after_each) after_each(gpus_[*place]);
  }
  for (LiveGpu& live : gpus_) {
    if (are_overdue && std::exchange(live.is_starting, false)) live.gpu = live.sample->gpu;
    live.age = steady_seconds() - live.sample->clock + live.sample->silent_seconds;
  }
  if (!samples.empty()) judge_availability();
  stuck_.mark(gpus_);
  return gpus_;
}

}  // namespace gpufacts::track
