#pragma once

#include "model/kernel_log.hpp"
#include "model/snapshot.hpp"

namespace gpufacts {

/// A GPU's Xids of one code, or else its loss, as a history holds them from earlier in this boot.
struct EarlierFailure {
  GpuId gpu;
  std::optional<int> xid;
  std::uint64_t count;
  WallTime last_time;

  /// A GPU that does not answer may have no UUID.
  [[nodiscard]] bool is_of(const Gpu& other) const {
    const GpuId id = other.id();
    return id.uuid.empty() || gpu.uuid.empty() ? id.index == gpu.index : id.uuid == gpu.uuid;
  }
};

/// The machine around the GPUs as it was last seen.
struct LiveHost {
  /// Its GPUs are as they were when they were found.
  Snapshot snapshot;
  Reading<KernelLog> log{};
  /// From up to a minute before.
  std::optional<Node> earlier_node{};
  double seconds_between = 0;
  /// The oldest first.
  std::vector<EarlierFailure> earlier_failures{};
};

}  // namespace gpufacts
