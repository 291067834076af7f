// Answers that move with time. All follow from the scenario's curves, so a test knows the truth.
#include <cmath>
#include <cstring>
#include <utility>

#include "nvml/api.hpp"

using namespace standin;

struct nvmlGpmSample_st {
  Device device;
  double time = 0;
};

namespace {

constexpr double sensor_period = 0.1;
constexpr long long kept_samples = 119;

// The energy counter and the power fields hold still between ticks.
double last_tick(const Call& call) { return std::floor(call.time() / sensor_period) * sensor_period; }

unsigned milliwatts(const Call& call, double span, double end) {
  return static_cast<unsigned>(std::llround(1e3 * call.mean("power", end - span, end)));
}

unsigned long long millijoules(const Call& call) {
  const double now = last_tick(call);
  const auto restart = call.find("energy_restart");
  const bool has_restarted = restart && std::stod(*restart) <= now;
  const double since = has_restarted ? std::stod(*restart) : 0;
  const double joules = (has_restarted ? 0 : call.number("energy")) + call.integral("power", since, now) +
                        call.integral("cpu_power", since, now);
  return static_cast<unsigned long long>(std::llround(1e3 * joules));
}

// Only the bytes of the field's own type are set, as a caller that ignores the type would otherwise get by.
void set_number(nvmlFieldValue_t& field, const std::string& value) {
  Words words(value);
  const std::string type = words.word();
  const auto put = [&](nvmlValueType_t code, auto& member) {
    field.valueType = code;
    words.into(member);
  };
  std::memset(&field.value, 0xEE, sizeof field.value);
  if (type == "u16") return put(NVML_VALUE_TYPE_UNSIGNED_SHORT, field.value.usVal);
  if (type == "u32") return put(NVML_VALUE_TYPE_UNSIGNED_INT, field.value.uiVal);
  if (type == "ulong") return put(NVML_VALUE_TYPE_UNSIGNED_LONG, field.value.ulVal);
  if (type == "u64") return put(NVML_VALUE_TYPE_UNSIGNED_LONG_LONG, field.value.ullVal);
  if (type == "i32") return put(NVML_VALUE_TYPE_SIGNED_INT, field.value.siVal);
  if (type == "i64") return put(NVML_VALUE_TYPE_SIGNED_LONG_LONG, field.value.sllVal);
  if (type != "double") die("bad field type " + type);
  field.valueType = NVML_VALUE_TYPE_DOUBLE;
  field.value.dVal = std::stod(words.word());
}

std::string field_value(const Call& call, unsigned id, unsigned scope) {
  if (const auto given = call.find("field", {id, scope})) return *given;
  const auto count = [&](const char* key, double scale) {
    return std::llround(scale * call.integral(key, 0, call.time(), {id}));
  };
  if (scope == ~0U && call.find("nvlink_traffic", {id}))
    return "u64 " + std::to_string(count("nvlink_traffic", 0x1p-10));
  if (scope != 0) throw Failure{NVML_ERROR_NOT_SUPPORTED};
  // The PCIe counters begin near their end, so that they wrap early. set_number cuts them to 32 bits.
  constexpr long long pcie_start = 3'700'000'000;
  switch (id) {
    case NVML_FI_DEV_POWER_AVERAGE: return "u32 " + std::to_string(milliwatts(call, 1, last_tick(call)));
    case NVML_FI_DEV_POWER_INSTANT: return "u32 " + std::to_string(milliwatts(call, 0.02, last_tick(call)));
    case NVML_FI_DEV_ENERGY:
    case NVML_FI_DEV_TOTAL_ENERGY_CONSUMPTION: return "u64 " + std::to_string(millijoules(call));
    case NVML_FI_DEV_PCIE_COUNT_TX_BYTES: return "u32 " + std::to_string(pcie_start + count("pcie_tx", 1));
    case NVML_FI_DEV_PCIE_COUNT_RX_BYTES: return "u32 " + std::to_string(pcie_start + count("pcie_rx", 1));
    default: supported(call.find("throttled", {id})); return "u64 " + std::to_string(count("throttled", 1e9));
  }
}

double gpm_metric(const Call& call, unsigned id, double from, double to) {
  constexpr double mebibyte = 1024 * 1024;
  if (call.find("gpm", {id})) return call.mean("gpm", from, to, {id});
  if (id == NVML_GPM_METRIC_PCIE_TX_PER_SEC) return call.mean("pcie_tx", from, to) / mebibyte;
  if (id == NVML_GPM_METRIC_PCIE_RX_PER_SEC) return call.mean("pcie_rx", from, to) / mebibyte;
  throw Failure{NVML_ERROR_NOT_SUPPORTED};
}

template <class Work>
nvmlReturn_t status_of(Work work) {
  try {
    work();
    return NVML_SUCCESS;
  } catch (const Failure& failure) {
    return static_cast<nvmlReturn_t>(failure.status);
  }
}

}  // namespace

NVML(nvmlDeviceGetPowerUsage, [](const Call& call, nvmlDevice_t, unsigned* power) {
  const auto own = call.answer();
  *power = own ? Words(*own).number<unsigned>() : milliwatts(call, 1, last_tick(call));
});

NVML(nvmlDeviceGetTotalEnergyConsumption, [](const Call& call, nvmlDevice_t, unsigned long long* energy) {
  const auto own = call.answer();
  *energy = own ? Words(*own).number() : millijoules(call);
});

NVML(nvmlDeviceGetFieldValues, [](const Call& call, nvmlDevice_t, int count, nvmlFieldValue_t* fields) {
  std::for_each_n(fields, count, [&](nvmlFieldValue_t& field) {
    field.timestamp = call.scenario().wall_microseconds(call.time());
    field.nvmlReturn = status_of([&] { set_number(field, field_value(call, field.fieldId, field.scopeId)); });
  });
});

// Each sample is the mean since the one before. The ring is full from the start: curves reach back before time 0.
NVML(nvmlDeviceGetSamples, [](const Call& call, nvmlDevice_t, nvmlSamplingType_t kind, unsigned long long last_seen,
                              nvmlValueType_t* type, unsigned* count, nvmlSample_t* samples) {
  if (kind != NVML_TOTAL_POWER_SAMPLES) throw Failure{NVML_ERROR_NOT_SUPPORTED};
  *type = NVML_VALUE_TYPE_UNSIGNED_INT;
  const unsigned capacity = std::exchange(*count, samples == nullptr ? kept_samples : 0);
  if (samples == nullptr) return;
  const double period = call.number("sample_period");
  const auto newest = static_cast<long long>(call.time() / period);
  for (long long number = newest - kept_samples + 1; number <= newest && *count < capacity; ++number) {
    const double time = static_cast<double>(number) * period;
    const auto stamp = static_cast<unsigned long long>(call.scenario().wall_microseconds(time));
    if (stamp <= last_seen) continue;
    nvmlSample_t& sample = samples[(*count)++];
    sample.timeStamp = stamp;
    sample.sampleValue.ullVal = ~0ULL;
    sample.sampleValue.uiVal = milliwatts(call, period, time);
  }
  if (*count == 0) throw Failure{NVML_ERROR_NOT_FOUND};
});

// The sanitizers' runtime, where there is one.
extern "C" [[gnu::weak]] void __lsan_ignore_object(const void* object);

NVML(nvmlGpmSampleAlloc, [](const Call& call, nvmlGpmSample_t* sample) {
  *sample = new nvmlGpmSample_st;
  // A driver that has gone refuses to free it.
  if (__lsan_ignore_object != nullptr && call.find("driver_reload")) __lsan_ignore_object(*sample);
});
NVML(nvmlGpmSampleFree, [](const Call&, nvmlGpmSample_t sample) { delete sample; });
NVML(nvmlGpmSampleGet, [](const Call& call, nvmlDevice_t, nvmlGpmSample_t sample) {
  *sample = {call.device(), call.time()};
});

NVML(nvmlGpmMigSampleGet, [](const Call& call, nvmlDevice_t, unsigned id, nvmlGpmSample_t sample) {
  const Ranges slots(supported(call.find("mig_slots")));
  for (int slot = 0; slot < 8; ++slot) {
    const Device instance{call.device().gpu, slot};
    if (!slots.has(slot) || call.about(instance).find("nvmlDeviceGetGpuInstanceId") != std::to_string(id)) continue;
    *sample = {instance, call.time()};
    return;
  }
  throw Failure{NVML_ERROR_NOT_FOUND};
});

NVML(nvmlGpmMetricsGet, [](const Call& call, nvmlGpmMetricsGet_t* request) {
  require_version(request->version, NVML_GPM_METRICS_GET_VERSION);
  const nvmlGpmSample_st first = *request->sample1;
  const nvmlGpmSample_st second = *request->sample2;
  const bool is_pair = first.device.gpu >= 0 && first.device == second.device && second.time - first.time > 0.1;
  if (!is_pair || request->numMetrics > NVML_GPM_METRIC_MAX) throw Failure{NVML_ERROR_INVALID_ARGUMENT};
  const Call gpu = call.about(first.device);
  static_cast<void>(gpu.answer());
  std::for_each_n(request->metrics, request->numMetrics, [&](nvmlGpmMetric_t& metric) {
    metric.nvmlReturn = status_of([&] { metric.value = gpm_metric(gpu, metric.metricId, first.time, second.time); });
  });
});
