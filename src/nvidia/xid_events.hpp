#pragma once

#include <memory>

#include "nvidia/device.hpp"

namespace gpufacts::nvml {
struct EventSetTag;
}

namespace gpufacts::nvidia {

/// The Xid errors of one GPU from its start on.
class XidEvents {
 public:
  static Reading<std::shared_ptr<XidEvents>> start(const Device& device);
  explicit XidEvents(const Device& device) : device_(device) {}
  XidEvents(const XidEvents&) = delete;
  XidEvents& operator=(const XidEvents&) = delete;
  ~XidEvents();

  /// Appends the codes since the last call, without waiting. Gives why there may have been more.
  std::optional<Missing> take(std::vector<int>& codes);

 private:
  Device device_;
  nvml::EventSetTag* set_ = nullptr;
};

}  // namespace gpufacts::nvidia
