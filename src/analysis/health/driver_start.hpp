#pragma once

#include "analysis/health/check.hpp"
#include "model/kernel_log.hpp"
#include "model/problem.hpp"

// Why the driver never came up, as far as the kernel's log tells.
namespace gpufacts::health {

/// With the log's cause and its advice, where the kernel module is not there.
Problem explained(Problem problem, const Reading<KernelLog>& log);
/// For a log whose machine is not known. It does not apply where the driver has loaded.
Ruling judge_driver_start(const KernelLog& log);
/// The same where the module is known to have loaded: whether programs could use it.
Ruling judge_driver_use(const KernelLog& log);

}  // namespace gpufacts::health
