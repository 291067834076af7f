#pragma once

#include <set>

#include "model/snapshot.hpp"

namespace gpufacts {

/// The variables by which CUDA chooses its devices.
struct CudaEnvironment {
  std::optional<std::string> visible_devices{};
  std::optional<std::string> device_order{};
};

/// The indices of those of the snapshot's GPUs that CUDA surely hides. It needs their names, UUIDs, MIG modes and
/// instances, and the count.
std::set<std::int64_t> gpus_hidden_by(const CudaEnvironment& environment, const Snapshot& machine);

/// The UUIDs of the GPUs and instances that the variable allows, or nothing where only CUDA can tell. Unlike the above,
/// it gives only those that are surely allowed.
std::optional<std::set<std::string>> uuids_allowed_by(const CudaEnvironment& environment, const Snapshot& machine);

}  // namespace gpufacts
