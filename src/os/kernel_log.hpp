#pragma once

#include <vector>

#include <gpufacts/reading.hpp>

#include "base/pci.hpp"

namespace gpufacts {

struct LoggedXid {
  int code;
  PciAddress address;
  std::string time;  ///< In UTC; empty where the line has none.
  std::string detail;
};

/// The Xid lines since boot that the kernel still holds, oldest first. Reading the log often takes root.
Reading<std::vector<LoggedXid>> read_logged_xids();

}  // namespace gpufacts
