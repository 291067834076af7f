// Handles, and answers that take some working out: memory, affinity and process lists.
#include <climits>
#include <cstring>
#include <utility>

#include "nvml/outputs.hpp"

using namespace standin;

namespace {

void fill_mask(const Call& call, unsigned words, unsigned long* mask) {
  constexpr unsigned word_bits = CHAR_BIT * sizeof *mask;
  const Ranges members(supported(call.answer()));
  std::fill_n(mask, words, 0);
  for (unsigned bit = 0; bit < words * word_bits; ++bit) {
    if (members.has(bit)) mask[bit / word_bits] |= 1UL << (bit % word_bits);
  }
}

// Each process is PID:BYTES.
template <class Record>
void list_processes(const Call& call, const char* key, unsigned* count, Record* records,
                    std::size_t stride = sizeof(Record)) {
  const auto processes = split(call.fact(key));
  const unsigned capacity = std::exchange(*count, static_cast<unsigned>(processes.size()));
  if (capacity < *count) throw Failure{NVML_ERROR_INSUFFICIENT_SIZE};
  char* out = reinterpret_cast<char*>(records);
  for (const std::string& process : processes) {
    const auto parts = split(process, ':');
    const nvmlProcessInfo_t record{static_cast<unsigned>(std::stoul(parts.at(0))), std::stoull(parts.at(1)), ~0U, ~0U};
    std::memset(out, 0xEE, stride);
    std::memcpy(out, &record, sizeof(Record));
    out += stride;
  }
}

}  // namespace

NVML(nvmlInit_v2, [](const Call& call) {
  // NVML counts its users, so a second call starts nothing.
  if (Nvml::owner.exchange(getpid()) != getpid()) Nvml::started_at = call.time();
});
NVML(nvmlShutdown, [](const Call&) { Nvml::owner = 0; });
NVML(nvmlDeviceGetGpuFabricInfoV, [](const Call& call, nvmlDevice_t, nvmlGpuFabricInfoV_t* out) {
  const bool is_v2 = out->version == nvmlGpuFabricInfo_v2;
  if (!is_v2) require_version(out->version, call.find("fabric_v2_only") ? nvmlGpuFabricInfo_v2 : nvmlGpuFabricInfo_v3);
  Words words(call.answer().value_or(call.fact("fabric")));
  words.into(out->state, out->status, out->cliqueId, out->healthMask);
  if (!is_v2) words.into(out->healthSummary);
});
NVML(nvmlDeviceValidateInforom, [](const Call&, nvmlDevice_t) {});

NVML(nvmlDeviceGetHandleByIndex_v2, [](const Call& call, unsigned index, nvmlDevice_t* handle) {
  if (index >= call.number("gpus")) throw Failure{NVML_ERROR_INVALID_ARGUMENT};
  *handle = call.answer() == "null" ? nullptr : handle_of(call.device());
});

NVML(nvmlDeviceGetMigDeviceHandleByIndex, [](const Call& call, nvmlDevice_t, unsigned slot, nvmlDevice_t* handle) {
  if (!Ranges(supported(call.find("mig_slots"))).has(slot)) throw Failure{NVML_ERROR_NOT_FOUND};
  *handle = handle_of({call.device().gpu, static_cast<int>(slot)});
});

NVML(nvmlDeviceGetMemoryInfo, [](const Call& call, nvmlDevice_t, nvmlMemory_t* memory) {
  nvmlMemory_v2_t newer{nvmlMemory_v2, 0, 0, 0, 0};
  fill_outputs(call.fact("memory"), &newer);
  *memory = {newer.total, newer.free, newer.used + newer.reserved};
});

NVML(nvmlDeviceGetCpuAffinity,
     [](const Call& call, nvmlDevice_t, unsigned words, unsigned long* mask) { fill_mask(call, words, mask); });
NVML(nvmlDeviceGetMemoryAffinity, [](const Call& call, nvmlDevice_t, unsigned words, unsigned long* mask,
                                     nvmlAffinityScope_t) { fill_mask(call, words, mask); });

#define PROCESS_LISTS(name, key)                                                                                   \
  NVML(name, [](const Call& call, nvmlDevice_t, auto... outputs) { list_processes(call, key, outputs...); });      \
  NVML(name##_v2, [](const Call& call, nvmlDevice_t, auto... outputs) { list_processes(call, key, outputs...); }); \
  NVML(name##_v3, [](const Call& call, nvmlDevice_t, auto... outputs) {                                            \
    list_processes(call, key, outputs..., std::stoul(call.fact("process_record_bytes")));                          \
  })
PROCESS_LISTS(nvmlDeviceGetComputeRunningProcesses, "compute_processes");
PROCESS_LISTS(nvmlDeviceGetGraphicsRunningProcesses, "graphics_processes");
PROCESS_LISTS(nvmlDeviceGetMPSComputeRunningProcesses, "mps_processes");

// Each is PID:PERCENT, or PID:PERCENT:SECONDS for one whose work ended that long ago.
NVML(nvmlDeviceGetProcessUtilization, [](const Call& call, nvmlDevice_t, nvmlProcessUtilizationSample_t* samples,
                                         unsigned* count, unsigned long long since) {
  unsigned written = 0;
  for (const std::string& process : split(call.fact("process_work"))) {
    const auto parts = split(process, ':');
    const double time = call.time() - (parts.size() > 2 ? std::stod(parts[2]) : 0);
    const auto stamp = static_cast<unsigned long long>(call.scenario().wall_microseconds(time));
    if (stamp <= since) continue;
    if (written == *count) throw Failure{NVML_ERROR_INSUFFICIENT_SIZE};
    const auto number = [&](std::size_t place) { return static_cast<unsigned>(std::stoul(parts.at(place))); };
    samples[written++] = {number(0), stamp, number(1), 0, 0, 0};
  }
  // The real driver leaves the count as it was then.
  if (written == 0) throw Failure{NVML_ERROR_NOT_FOUND};
  *count = written;
});
