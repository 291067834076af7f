#include "nvidia/nvml_queries.hpp"

#include "model/reasons.hpp"

namespace gpufacts::nvml {
namespace {

using BitMask = std::array<unsigned long, 128>;

Reading<std::vector<unsigned>> members_of(int status, const BitMask& mask) {
  if (status != success) return missing_for(status);
  constexpr unsigned word_bits = 8 * sizeof(unsigned long);
  std::vector<unsigned> members;
  for (unsigned bit = 0; bit < mask.size() * word_bits; ++bit) {
    if ((mask[bit / word_bits] >> (bit % word_bits) & 1U) != 0) members.push_back(bit);
  }
  if (members.empty()) return Reason::not_supported;
  return members;
}

template <class Record>
Reading<std::vector<ProcessV2>> list_with(Function<Handle, unsigned*, Record*> function, Handle device,
                                          std::size_t record_bytes = sizeof(Record)) {
  constexpr std::size_t widest_record = 64;
  constexpr unsigned most_processes = 1U << 20U;
  // The list can grow between learning its size and reading it.
  for (unsigned capacity = 64, attempt = 0; attempt < 8 && capacity <= most_processes; ++attempt) {
    std::vector<u64> words(capacity * widest_record / sizeof(u64));
    unsigned count = capacity;
    const int status = call(function, device, &count, reinterpret_cast<Record*>(words.data()));
    if (status == insufficient_size) {
      capacity = 2 * std::min(std::max(count, capacity), most_processes);
      continue;
    }
    if (status != success) return missing_for(status);
    std::vector<ProcessV2> processes;
    for (std::size_t i = 0; i < std::min(count, capacity); ++i) {
      ProcessV2 process{0, 0, ~0U, ~0U};
      std::copy_n(reinterpret_cast<const char*>(words.data()) + i * record_bytes, sizeof(Record),
                  reinterpret_cast<char*>(&process));
      processes.push_back(process);
    }
    return processes;
  }
  return Missing{Reason::driver_error, "the process list kept growing"};
}

}  // namespace

Reading<Memory> get_memory(Handle device) {
  const auto newer = get(DeviceGetMemoryInfo_v2, device).map([](const MemoryV2& memory) {
    return Memory{memory.total, memory.free, memory.used, memory.reserved};
  });
  return or_if_too_old(newer, [&] {
    return get(DeviceGetMemoryInfo, device).map([](const MemoryV1& memory) {
      return Memory{memory.total, memory.free, memory.used, Reason::driver_too_old};
    });
  });
}

Reading<int> get_temperature(Handle device) {
  return or_if_too_old(get(DeviceGetTemperatureV, device).map(&Temperature::celsius), [&] {
    return get(DeviceGetTemperature, device, 0U).map([](unsigned celsius) { return static_cast<int>(celsius); });
  });
}

Reading<u64> get_throttle_mask(Handle device) {
  return or_if_too_old(get(DeviceGetCurrentClocksEventReasons, device),
                       [&] { return get(DeviceGetCurrentClocksThrottleReasons, device); });
}

Reading<double> get_throttled_seconds(Handle device, FieldId counter) {
  if (counter >= thermal_cap_time && !driver_is_at_least(580, 82)) {
    // These three began at 251, an id that means something else before driver 575.
    if (!driver_is_at_least(575)) return Reason::driver_too_old;
    counter = static_cast<FieldId>(counter - thermal_cap_time + 251);
  }
  return get_field(device, counter).map([](double nanoseconds) { return nanoseconds / 1e9; });
}

Reading<double> get_smoothing_field(Handle device, FieldId id) {
  // From driver 575 to below 580.82, five other ids came before these.
  constexpr unsigned displacement = 5;
  const bool is_displaced = id <= last_smoothing_field && driver_is_at_least(575) && !driver_is_at_least(580, 82);
  return get_field(device, static_cast<FieldId>(id + (is_displaced ? displacement : 0)));
}

Reading<double> get_power_ceiling(Handle device) {
  const auto highest = get(DeviceGetPowerManagementLimitConstraints, device).map([](auto range) { return range[1]; });
  const auto enforced = get(DeviceGetEnforcedPowerLimit, device);
  return either(enforced, highest).map([&](unsigned limit) { return std::max(limit, highest.value_or(0)) / 1e3; });
}

Reading<std::vector<PowerSample>> get_power_samples(Handle device) {
  std::vector<RawSample> ring(1024);
  auto count = static_cast<unsigned>(ring.size());
  ValueType type{};
  const int status = call(DeviceGetSamples, device, total_power_samples, 0, &type, &count, ring.data());
  if (status != success) return missing_for(status);
  ring.resize(std::min<std::size_t>(count, ring.size()));
  std::vector<PowerSample> samples;
  for (const RawSample& raw : ring) {
    const Reading<double> milliwatts = decode(type, raw.bits);
    if (!milliwatts) return milliwatts.missing();
    samples.push_back({raw.microseconds, *milliwatts / 1e3});
  }
  return samples;
}

Reading<std::vector<unsigned>> get_nearest_cpus(Handle device) {
  BitMask mask{};
  return members_of(call(DeviceGetCpuAffinity, device, mask.size(), mask.data()), mask);
}

Reading<std::vector<unsigned>> get_nearest_numa_nodes(Handle device) {
  constexpr unsigned node_scope = 0;
  BitMask mask{};
  return members_of(call(DeviceGetMemoryAffinity, device, mask.size(), mask.data(), node_scope), mask);
}

Reading<std::vector<ProcessV2>> get_processes(Handle device, ProcessList list) {
  struct Versions {
    Function<Handle, unsigned*, ProcessV2*> third, second;
    Function<Handle, unsigned*, ProcessV1*> first;
  };
  constexpr std::array<Versions, 3> lists{{
      {DeviceGetComputeRunningProcesses_v3, DeviceGetComputeRunningProcesses_v2, DeviceGetComputeRunningProcesses},
      {DeviceGetGraphicsRunningProcesses_v3, DeviceGetGraphicsRunningProcesses_v2, DeviceGetGraphicsRunningProcesses},
      {DeviceGetMPSComputeRunningProcesses_v3, DeviceGetMPSComputeRunningProcesses_v2,
       DeviceGetMPSComputeRunningProcesses},
  }};
  const Versions& versions = lists.at(static_cast<std::size_t>(list));
  const bool has_wide_records = driver_is_at_least(535, 43) && !driver_is_at_least(535, 87);
  return or_if_too_old(list_with(versions.third, device, has_wide_records ? 32 : sizeof(ProcessV2)), [&] {
    return or_if_too_old(list_with(versions.second, device), [&] { return list_with(versions.first, device); });
  });
}

}  // namespace gpufacts::nvml
