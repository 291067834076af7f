#pragma once

#include "analysis/visible_devices.hpp"
#include "collect/request.hpp"
#include "model/snapshot.hpp"
#include "os/sysfs.hpp"

// What is known without the driver's libraries.
namespace gpufacts {

void read_host(System& system, const Request& request);

/// The cards that are not among the GPUs. While the driver works, its cards that a container hides are left out.
std::vector<OtherDevice> describe_other_cards(const std::vector<sysfs::Card>& cards, const std::vector<Gpu>& gpus,
                                              bool driver_works);

/// Rows for the driver's cards if one of them is asleep, since starting NVML wakes them all. Otherwise none.
std::vector<Gpu> describe_if_asleep(const std::vector<sysfs::Card>& cards, const FieldSet& wanted);

/// Of this process.
CudaEnvironment cuda_environment();

}  // namespace gpufacts
