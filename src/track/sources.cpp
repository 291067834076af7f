#include "track/sources.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/throttle.hpp"
#include "nvidia/driver.hpp"
#include "os/affinity.hpp"
#include "os/worker.hpp"

namespace gpufacts::track {
namespace {

/// A reading such as utilisation tells of the last second at most, so a sample that is later than this leaves a gap.
constexpr double longest_delay = 1;
constexpr double patience_with_a_restart = 1;
/// From this share of its limit up, a GPU may have been capped between two samples.
constexpr double near_power_limit = 0.9;
/// How long a sample waits for the name of a new process.
constexpr double lookup_patience = 0.2;

// It asks every GPU first. If another one hangs, that must not make this one look hung too.
void try_to_restart_driver() try {
  Worker("a restart of NVML", patience_with_a_restart, [](Heartbeat&) { nvidia::restart_driver_if_down(); }).wait();
} catch (const Error&) {
  // No thread could be started, so it is left to the next try.
}

}  // namespace

Sources::Sources(const GpuId& id, Heartbeat& heartbeat)
    : heartbeat_(heartbeat),
      sample_{.clock = steady_seconds()},
      reader_(id),
      xids_(std::in_place),
      energy_(sample_.clock),
      throttling_(sample_.clock) {}

Sources::~Sources() {
  in_driver([&] {
    reader_.reset();
    xids_.reset();
  });
}

void Sources::in_driver(const std::function<void()>& calls) {
  const double start = steady_seconds();
  heartbeat_.beat();
  {
    const nvidia::Access access;
    calls();
  }
  heartbeat_.rest();
  seconds_in_driver_ += steady_seconds() - start;
}

void Sources::note_delay(double span, double interval) {
  const double planned = std::max(interval, std::exchange(interval_before_, interval));
  sample_.delay.reset();
  if (span <= planned + longest_delay) return;
  const bool driver_was_slow = seconds_in_driver_ > (span - planned) / 2;
  sample_.delay = driver_was_slow ? Missing{Reason::timed_out} : Missing{Reason::no_data, "gpufacts was not running"};
}

void Sources::add_throttling(const Needs& needs) {
  const Gpu& gpu = reader_->gpu();
  const double now = sample_.clock;
  const Reading<std::uint64_t> reasons = throttle::mask_of(gpu);
  if (!needs.throttling || !reasons || !reader_->device()) return throttling_.skip(now);
  // What it says now tells nothing of a gap before.
  if (sample_.delay || !had_values_.has(GpuKey("clocks_event_reasons.active"))) throttling_.skip(now);

  const double limit = gpu.number("enforced.power.limit").value_or(0);
  const bool was_near_limit = std::any_of(sample_.new_power.begin(), sample_.new_power.end(),
                                          [&](const PowerStep& step) { return step.watts > near_power_limit * limit; });
  const double span = now - throttling_.timeline().end();
  const ThrottledSeconds seconds = throttling_.advance(*reader_->device(), now, *reasons, was_near_limit);
  sample_.sums.throttled += {seconds.any, span};
  sample_.sums.throttled_by_power += {seconds.power, span};
  sample_.sums.throttled_by_heat += {seconds.thermal, span};

  const auto note = [&](Throttle kind, bool is_seen) {
    if (is_seen) sample_.throttle_seen_at.at(static_cast<std::size_t>(kind)) = now;
  };
  note(Throttle::power, seconds.power > 0 || (*reasons & throttle::for_power) != 0);
  note(Throttle::thermal, seconds.thermal > 0 || (*reasons & throttle::for_heat) != 0);
  note(Throttle::idle, (*reasons & throttle::idle) != 0);
  note(Throttle::other, (*reasons & ~(throttle::for_power | throttle::for_heat | throttle::idle)) != 0);
}

void Sources::add_fields(const Gpu& gpu, double span) {
  for (const Field* field : averaged_fields) {
    const Reading<Value>& reading = gpu.get(*field);
    if (!reading) continue;
    // A rate brings its own time. A level stands for the time since the last, if that was there and is not long ago.
    const double since_last_level = had_values_.has(*field) && !sample_.delay ? span : 0;
    const double seconds = field->is(live) ? reader_->rate_coverage().seconds_of(*field) : since_last_level;
    sample_.sums.of(*field) += {as_number(*reading) * seconds, seconds};
  }
  had_values_ = {};
  for (const auto& [field, reading] : gpu.entries()) {
    if (reading) had_values_.add(*field);
  }
}

void Sources::read_sources(const Needs& needs, const Request& request) {
  Shared<Gpu> answers;
  reader_->read(request, answers);
  const Reading<nvidia::Device>& device = reader_->device();
  if (needs.xids) xids_->update(device, sample_);
  if (needs.energy && device) {
    energy_.advance(*device);
  } else {
    energy_.skip(steady_seconds(), why_missing(device).value_or(Missing{Reason::not_read}));
  }
}

// Every sampler of this process sees the same outage, and one restart serves them all.
void Sources::recover_driver() {
  const auto fault = why_missing(reader_->device());
  if (!fault || fault->reason == Reason::no_permission) return restart_retry_.reset();
  if (!restart_retry_.is_due(steady_seconds())) return;
  if (driver_generation_ == nvidia::driver_generation()) try_to_restart_driver();
  driver_generation_ = nvidia::driver_generation();
  restart_retry_.postpone(steady_seconds());
}

Sample Sources::take_sample(const Needs& needs, const Request& request) {
  if (!reader_->device().is(Reason::not_read)) recover_driver();
  in_driver([&] { read_sources(needs, request); });
  const double now = steady_seconds();
  const double span = now - std::exchange(sample_.clock, now);
  sample_.time = wall_time();
  note_delay(span, needs.interval_seconds);
  seconds_in_driver_ = 0;
  sample_.sums.energy = energy().total();
  sample_.energy = energy_.state();
  sample_.new_power = energy_.take_steps();
  in_driver([&] { add_throttling(needs); });

  Gpu gpu = reader_->gpu();
  const FieldSet wanted = request.all_fields();
  constexpr FieldSet without_a_sampler = FieldSet::with(from_cuda);
  if (wanted.overlaps(without_a_sampler))
    gpu.fill(Scope::gpu, without_a_sampler, {Reason::not_read, "reading it needs CUDA"});
  processes_.describe({&gpu, 1}, wanted, lookup_patience);
  complete(gpu, request);
  gpu.keep_only(wanted);
  add_fields(gpu, span);
  if (const auto cpus = is_pinned_ ? Reason::not_read : gpu.text("affinity.cpus")) {
    static_cast<void>(pin_calling_thread_to(numbers_in_ranges(*cpus)));
    is_pinned_ = true;
  }

  Sample finished = sample_;
  finished.gpu = std::move(gpu);
  return finished;
}

double Sources::next_poll() const {
  const Reading<nvidia::Device>& device = reader_->device();
  return device && device->is_current() ? std::min(reader_->next_poll(), energy_.next_poll()) : never;
}

void Sources::poll() {
  in_driver([&] {
    const Reading<nvidia::Device>& device = reader_->device();
    if (!device || !device->is_current()) return;
    reader_->poll();
    if (steady_seconds() >= energy_.next_poll()) energy_.advance(*device);
  });
}

}  // namespace gpufacts::track
