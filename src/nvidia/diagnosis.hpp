#pragma once

#include <optional>

#include "model/problem.hpp"
#include "nvidia/nvml.hpp"
#include "os/sysfs.hpp"

// Turns a driver that will not start into what happened and what to do next.
namespace gpufacts {

Problem diagnose_nvml(const nvml::Start& start, const std::vector<sysfs::Card>& cards);
/// Takes cuInit's status.
std::optional<Problem> diagnose_cuda(int status);

}  // namespace gpufacts
