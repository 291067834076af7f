#include "track/instruments.hpp"

#include <algorithm>

#include "base/time.hpp"
#include "catalog/derive.hpp"
#include "collect/read_gpu.hpp"
#include "model/throttle.hpp"
#include "nvidia/nvml_queries.hpp"
#include "os/affinity.hpp"

namespace gpufacts::track {
namespace {

constexpr FieldSet always_read{"utilization.gpu",
                               "utilization.memory",
                               "clocks.current.sm",
                               "temperature.gpu",
                               "fan.speed",
                               "enforced.power.limit",
                               "memory.total",
                               "memory.used",
                               "memory.free",
                               "memory.reserved",
                               "clocks_event_reasons.active"};
constexpr FieldSet read_once{
    "name", "uuid", "pci.device_id", "compute_cap", "mig.mode.current", "clocks.max.sm", "temperature.slowdown"};

// GB10 answers for a link that carries none of its traffic.
bool is_on_pcie(unsigned index) {
  Shared<Gpu> result;
  read_gpu(index, {FieldSet{"pci.device_id"}}, result);
  Gpu gpu = result.copy();
  catalog::derive(gpu);
  return !gpu.is_on("memory.shared");
}

}  // namespace

Instruments::Instruments(unsigned index, nvml::Handle device)
    : index_(index),
      device_(device),
      energy_(device, steady_seconds()),
      throttling_(device, energy_.timeline().end()),
      activity_(device, is_on_pcie(index)),
      energy_polled_at_(energy_.timeline().end()) {
  sample_.nearest_cpus = nvml::get_nearest_cpus(device);
  static_cast<void>(sample_.nearest_cpus.map(pin_calling_thread_to));
  sample_.time = sample_.energy_time = energy_polled_at_;
  sample_.gpu.fill(Scope::gpu, activity_fields(), {Reason::no_data, "no new sample"});
}

void Instruments::read_fields(const Needs& needs, double now) {
  constexpr double slow_interval = 10;
  Request request{FieldSet(always_read).add(needs.fields)};
  const bool slow_fields_are_due = now - slow_read_at_ >= slow_interval || slow_read_at_ == 0;
  if (slow_fields_are_due) slow_read_at_ = now;
  for (const Field& field : field_table) {
    const Reading<Value>& known = sample_.gpu.get(field);
    const bool is_new = known.is(Reason::not_read) || sample_.gpu.fault();
    if (needs.slow_fields.has(field) ? slow_fields_are_due || is_new : read_once.has(field) && is_new)
      request.fields.add(field);
    // Even a refusal can cost a call into the firmware.
    const bool is_refused = known.is(Reason::not_supported) || known.is(Reason::driver_too_old);
    if (field.is(live) || (is_refused && field.group != "MIG")) request.fields.remove(field);
  }

  Shared<Gpu> result;
  read_gpu(index_, request, result);
  Gpu fresh = result.copy();
  fresh.offer("state", "ok");
  fresh.fill(Scope::gpu, request.fields, fresh.fault().value_or(Missing{Reason::not_supported}));
  for (const auto& [field, reading] : fresh.entries()) {
    if (reading || field->is(moving) || !fresh.fault() || !sample_.gpu.get(*field)) sample_.gpu.put(*field, reading);
  }
  sample_.gpu.processes = fresh.fault() ? *fresh.fault() : fresh.processes;
  sample_.gpu.mig = std::move(fresh.mig);
}

void Instruments::add_energy() {
  const std::vector<PowerStep> steps = energy_.advance();
  energy_polled_at_ = steady_seconds();
  sample_.new_power.insert(sample_.new_power.end(), steps.begin(), steps.end());
  sample_.sums[power] = energy().total();
  sample_.energy_time = energy().end();
  const Reading<Energy> quality = energy_.quality();
  sample_.energy_quality = quality.value_or(sample_.energy_quality);
  sample_.energy_trouble = quality ? std::nullopt : std::optional(quality.missing());
}

void Instruments::add_throttling(double now) {
  const double limit = sample_.gpu.number("enforced.power.limit").value_or(0);
  const bool was_near_limit = std::any_of(sample_.new_power.begin(), sample_.new_power.end(),
                                          [&](const PowerStep& step) { return step.watts > 0.9 * limit; });
  const Reading<std::int64_t> reasons = sample_.gpu.integer("clocks_event_reasons.active");
  const Reading<ThrottledSeconds> seconds = throttling_.advance(now, reasons, was_near_limit);
  if (!seconds) return;
  const double span = now - sample_.time;
  sample_.sums[throttled] += {seconds->any, span};
  sample_.sums[throttled_by_power] += {seconds->power, span};
  sample_.sums[throttled_by_heat] += {seconds->thermal, span};

  constexpr std::uint64_t for_power = throttle::power_cap | throttle::power_brake;
  constexpr std::uint64_t for_heat = throttle::thermal_cap | throttle::thermal_slowdown;
  const auto mask = static_cast<std::uint64_t>(*reasons);
  const std::array seen{seconds->power > 0 || (mask & for_power) != 0, seconds->thermal > 0 || (mask & for_heat) != 0,
                        (mask & throttle::idle) != 0, (mask & ~(for_power | for_heat | throttle::idle)) != 0};
  for (std::size_t kind = 0; kind < seen.size(); ++kind) {
    if (seen.at(kind)) sample_.throttle_seen_at.at(kind) = now;
  }
}

void Instruments::add_xids() {
  constexpr std::size_t most_recent = 16;
  constexpr std::size_t most_codes = 256;
  if (!xids_) xids_.emplace(device_);
  sample_.xid_counts = xids_->take().map([&](const std::vector<int>& codes) {
    auto counts = sample_.xid_counts.value_or({});
    for (const int code : codes) {
      if (counts.size() < most_codes || counts.contains(code)) ++counts[code];
      if (sample_.recent_xids.size() == most_recent) sample_.recent_xids.erase(sample_.recent_xids.begin());
      sample_.recent_xids.push_back({code, std::chrono::system_clock::now()});
    }
    return counts;
  });
}

Sample Instruments::take_sample(const Needs& needs) {
  if (needs.xids) add_xids();
  read_fields(needs, steady_seconds());
  const double activity_span = activity_.is_ready() ? activity_.take(sample_.gpu, needs.fields) : 0;
  if (const auto fault = sample_.gpu.fault()) {
    for (const Field& field : field_table) {
      if (field.is(moving) && sample_.gpu.holds(field)) sample_.gpu.put(field, *fault);
    }
  }
  add_energy();
  const double now = steady_seconds();
  add_throttling(now);

  Sample finished = sample_;
  catalog::derive(finished.gpu);
  for (std::size_t channel = 0; channel < channel_fields.size(); ++channel) {
    const Field& field = channel_fields.at(channel);
    const double span = field.is(live) ? activity_span : now - sample_.time;
    if (const auto& reading = finished.gpu.get(field)) sample_.sums.at(channel) += {as_number(*reading) * span, span};
  }
  finished.sums = sample_.sums;
  finished.time = sample_.time = now;
  sample_.new_power.clear();
  return finished;
}

double Instruments::next_poll() const {
  return std::min(activity_.next_poll(), energy_polled_at_ + energy_.longest_pause());
}

void Instruments::poll() {
  activity_.poll();
  if (steady_seconds() >= energy_polled_at_ + energy_.longest_pause()) add_energy();
}

}  // namespace gpufacts::track
