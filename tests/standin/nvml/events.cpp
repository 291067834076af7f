// Xid events, which a scenario lists as TIME:XID.
#include <map>
#include <thread>

#include "nvml/api.hpp"

using namespace standin;

struct nvmlEventSet_st {
  std::multimap<double, nvmlEventData_t> pending;
};

NVML(nvmlEventSetCreate, [](const Call&, nvmlEventSet_t* set) { *set = new nvmlEventSet_st; });
NVML(nvmlEventSetFree, [](const Call&, nvmlEventSet_t set) { delete set; });

NVML(nvmlDeviceRegisterEvents, [](const Call& call, nvmlDevice_t device, unsigned long long types, nvmlEventSet_t set) {
  // One type that the GPU lacks registers none.
  const auto known = Words(supported(call.find("nvmlDeviceGetSupportedEventTypes"))).number();
  if ((types & ~known) != 0) throw Failure{NVML_ERROR_NOT_SUPPORTED};
  if ((types & nvmlEventTypeXidCriticalError) == 0) return;
  for (const std::string& event : split(call.fact("xids"))) {
    const auto parts = split(event, ':');
    const nvmlEventData_t data{device, nvmlEventTypeXidCriticalError, std::stoull(parts.at(1)), ~0U, ~0U};
    if (std::stod(parts[0]) >= call.time()) set->pending.emplace(std::stod(parts[0]), data);
  }
});

NVML(nvmlEventSetWait_v2, [](const Call& call, nvmlEventSet_t set, nvmlEventData_t* data, unsigned milliseconds) {
  const double deadline = call.time() + milliseconds / 1e3;
  const bool comes = !set->pending.empty() && set->pending.begin()->first <= deadline;
  const double until = comes ? set->pending.begin()->first : deadline;
  std::this_thread::sleep_for(std::chrono::duration<double>(until - call.time()));
  if (!comes) throw Failure{NVML_ERROR_TIMEOUT};
  *data = set->pending.extract(set->pending.begin()).mapped();
});
