#include "nvidia/xid_events.hpp"

namespace gpufacts::nvml {

XidEvents::XidEvents(Handle device) : status_(call(EventSetCreate, &set_)) {
  if (status_ == success) status_ = call(DeviceRegisterEvents, device, xid_event, set_);
}

XidEvents::~XidEvents() {
  if (set_ != nullptr) call(EventSetFree, set_);
}

Reading<std::vector<int>> XidEvents::take() {
  if (status_ != success) return missing_for(status_);
  constexpr int most_at_once = 256;
  std::vector<int> codes;
  Event event{};
  for (int i = 0; i < most_at_once && call(EventSetWait_v2, set_, &event, 0) == success; ++i) {
    if (event.type == xid_event) codes.push_back(static_cast<int>(event.data));
  }
  return codes;
}

}  // namespace gpufacts::nvml
