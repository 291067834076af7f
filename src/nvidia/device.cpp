#include "nvidia/device.hpp"

#include "model/plausible.hpp"
#include "model/throttle.hpp"
#include "nvidia/nvml_queries.hpp"
#include "nvidia/probe.hpp"

namespace gpufacts::nvidia {

Device::Device(nvml::Handle handle, unsigned index)
    : handle_(handle), index_(index), generation_(nvml::start_count()) {}

Reading<Device> Device::at(unsigned index) {
  return nvml::get(nvml::DeviceGetHandleByIndex_v2, index).map([&](nvml::Handle handle) -> Reading<Device> {
    if (handle == nullptr) return Missing{Reason::driver_error, "NVML gave no handle"};
    return Device(handle, index);
  });
}

Reading<Device> Device::open(const GpuId& id) {
  if (nvml::start_count() == 0) nvml::start();  // in a forked child
  Reading<Device> usual = at(id.index);
  if (id.uuid.empty()) return usual;
  const auto uuid_of = [](const Device& device) { return nvml::get_text(nvml::DeviceGetUUID, device.handle_); };
  const Reading<std::string> found = usual.map(uuid_of);
  if (found.is(Reason::gpu_lost)) return found.missing();
  const bool has_moved = usual.is(Reason::not_supported) || (found && *found != id.uuid);
  if (!has_moved) return usual;

  // Indices shift when the driver starts again without one of its GPUs.
  const unsigned count = nvml::get(nvml::DeviceGetCount_v2).value_or(0);
  for (unsigned index = 0; index < count; ++index) {
    if (Reading<Device> other = at(index); other.map(uuid_of) == id.uuid) return other;
  }
  return Missing{Reason::gpu_lost, "the driver no longer lists it"};
}

bool Device::is_current() const { return generation_ == nvml::start_count(); }

std::optional<Missing> Device::fault() const {
  // Two cheap and unrelated questions, since any one can fail on a sound GPU.
  const Reading<unsigned> state = nvml::get(nvml::DeviceGetPerformanceState, handle_);
  if (state || is_refusal(state.missing())) return std::nullopt;
  const Reading<nvml::Memory> memory = nvml::get_memory(handle_);
  if (memory || is_refusal(memory.missing())) return std::nullopt;
  return memory.missing();
}

void Device::read_identifiers(const FieldSet& wanted, Shared<Gpu>& gpu) const {
  Probe probe(handle_, wanted, gpu);
  gpufacts::read_identifiers(probe);
}

void Device::read_fields(const FieldSet& wanted, Shared<Gpu>& gpu) const {
  Probe probe(handle_, wanted, gpu);
  read_operation(probe);
  read_hardware(probe);
  read_errors(probe);
  read_connections(probe);
}

void Device::read_instances(const FieldSet& wanted, Shared<Gpu>& gpu) const {
  gpufacts::read_instances(handle_, wanted, gpu);
}

Reading<std::vector<Process>> Device::processes() const { return read_processes(handle_); }

Reading<std::vector<ProcessWork>> Device::process_work(double seconds) const {
  constexpr unsigned most_samples = 1024;  // the driver keeps 100
  const double now = std::chrono::duration<double>(WallTime::clock::now().time_since_epoch()).count();
  std::vector<nvml::ProcessSample> samples(most_samples);
  unsigned count = most_samples;
  const auto since = static_cast<nvml::u64>(1e6 * std::max(now - seconds, 0.0));
  const int status = nvml::call(nvml::DeviceGetProcessUtilization, handle_, samples.data(), &count, since);
  if (status != nvml::success && status != nvml::not_found) return nvml::missing_for(status);
  samples.resize(status == nvml::success ? std::min(count, most_samples) : 0);
  std::vector<ProcessWork> work;
  for (const nvml::ProcessSample& sample : samples) {
    const Reading<double> percent = plausible(ProcessKey("utilization.sm"), sample.sm);
    if (!percent) return percent.missing();
    if (sample.sm + sample.memory + sample.encoder + sample.decoder == 0) continue;
    const double ago = std::clamp(now - static_cast<double>(sample.microseconds) / 1e6, 0.0, seconds);
    work.push_back({.pid = sample.pid,
                    .percent = *percent,
                    .seconds_since_last = ago,
                    .codes_video = sample.encoder + sample.decoder > 0});
  }
  return work;
}

// The driver stamps samples with the wall clock, which can step. Only the last run of rising times is on today's clock.
Reading<std::vector<PowerSample>> Device::power_samples() const {
  return nvml::get_power_samples(handle_).map([](const std::vector<nvml::PowerSample>& ring) {
    constexpr double clock_jitter = 0.05;
    const double now = steady_seconds();
    const double offset = now - std::chrono::duration<double>(WallTime::clock::now().time_since_epoch()).count();
    std::vector<PowerSample> samples;
    for (const nvml::PowerSample& sample : ring) {
      const double time = static_cast<double>(sample.microseconds) / 1e6 + offset;
      if (time > now + clock_jitter) continue;
      if (!samples.empty() && time < samples.back().time) samples.clear();
      samples.push_back({.time = time, .watts = sample.watts});
    }
    return samples;
  });
}

Reading<double> Device::energy_counter() const {
  return nvml::get(nvml::DeviceGetTotalEnergyConsumption, handle_).map([](nvml::u64 millijoules) {
    return static_cast<double>(millijoules) / 1e3;
  });
}

bool Device::counter_includes_cpu() const {
  const bool has_chip_to_chip_link = nvml::get(nvml::DeviceGetC2cModeInfoV, handle_).value_or(0) != 0;
  return has_chip_to_chip_link || nvml::get_field(handle_, nvml::power_average, nvml::module_scope);
}

Reading<double> Device::power() const {
  const Reading<double> instant = nvml::get_field(handle_, nvml::power_instant);
  return instant ? instant.map(from_milli) : nvml::get(nvml::DeviceGetPowerUsage, handle_).map(from_milli);
}

Reading<double> Device::power_ceiling() const { return nvml::get_power_ceiling(handle_); }

Reading<double> Device::throttled_seconds(std::uint64_t cause) const {
  switch (cause) {
    case throttle::power_cap: return nvml::get_throttled_seconds(handle_, nvml::power_cap_time);
    case throttle::power_brake: return nvml::get_throttled_seconds(handle_, nvml::power_brake_time);
    case throttle::thermal_cap: return nvml::get_throttled_seconds(handle_, nvml::thermal_cap_time);
    case throttle::thermal_slowdown: return nvml::get_throttled_seconds(handle_, nvml::thermal_slowdown_time);
    default: return Reason::not_supported;
  }
}

Reading<std::array<std::uint32_t, 2>> Device::pcie_counters() const {
  const auto low_bits = [](double bytes) { return static_cast<std::uint32_t>(static_cast<nvml::u64>(bytes)); };
  return nvml::get_field(handle_, nvml::pcie_rx_bytes).map([&](double in) {
    return nvml::get_field(handle_, nvml::pcie_tx_bytes).map([&](double out) {
      return std::array{low_bits(in), low_bits(out)};
    });
  });
}

Reading<std::array<double, 2>> Device::nvlink_counters() const {
  constexpr unsigned all_links = ~0U;
  return combine(nvml::get_field(handle_, nvml::nvlink_rx_kibibytes, all_links),
                 nvml::get_field(handle_, nvml::nvlink_tx_kibibytes, all_links), [](double in, double out) {
                   return std::array{1024 * in, 1024 * out};
                 });
}

}  // namespace gpufacts::nvidia
