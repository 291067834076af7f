#pragma once

#include <vector>

#include "nvidia/nvml.hpp"

namespace gpufacts::nvml {

/// The Xid errors of one GPU from now on.
class XidEvents {
 public:
  explicit XidEvents(Handle device);
  XidEvents(const XidEvents&) = delete;
  XidEvents& operator=(const XidEvents&) = delete;
  ~XidEvents();

  /// The codes since the last call. It does not wait.
  Reading<std::vector<int>> take();

 private:
  EventSet set_ = nullptr;
  int status_;
};

}  // namespace gpufacts::nvml
