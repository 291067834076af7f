#include "nvidia/xid_events.hpp"

#include "nvidia/nvml.hpp"

namespace gpufacts::nvidia {

Reading<std::shared_ptr<XidEvents>> XidEvents::start(const Device& device) {
  auto events = std::make_shared<XidEvents>(device);
  int status = nvml::call(nvml::EventSetCreate, &events->set_);
  if (status == nvml::success)
    status = nvml::call(nvml::DeviceRegisterEvents, device.handle(), nvml::xid_event, events->set_);
  if (status != nvml::success) return nvml::missing_for(status);
  return events;
}

XidEvents::~XidEvents() {
  if (set_ != nullptr && device_.is_current()) nvml::call(nvml::EventSetFree, set_);
}

std::optional<Missing> XidEvents::take(std::vector<int>& codes) {
  if (!device_.is_current()) return Missing{Reason::no_driver};
  // A storm of them must not hold up the sample.
  constexpr int most_at_once = 256;
  for (int count = 0; count < most_at_once; ++count) {
    nvml::Event event{};
    const int status = nvml::call(nvml::EventSetWait_v2, set_, &event, 0);
    if (status == nvml::timeout) break;
    if (status != nvml::success) return nvml::missing_for(status);
    if (event.type == nvml::xid_event) codes.push_back(static_cast<int>(event.data));
  }
  return std::nullopt;
}

}  // namespace gpufacts::nvidia
