#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/pci.hpp"
#include "base/time.hpp"

// The errors that NVIDIA's driver reports by number.
namespace gpufacts {

/// One that came as an event while we watched.
struct Xid {
  int code;
  WallTime time;
  bool operator==(const Xid&) const = default;
};

/// How often each code came.
using XidCounts = std::map<int, std::uint64_t>;

/// One from the kernel's log.
struct LoggedXid {
  int code;
  PciAddress address;
  std::string time;  ///< In UTC; empty where the line has none.
  std::string detail;
};

}  // namespace gpufacts
