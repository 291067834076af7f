#pragma once

#include "arguments/command.hpp"

namespace gpufacts {

namespace option {
inline constexpr Option attach_pid{"--pid", "", "PID", "Watch the running job of this process, instead of a command"};
inline constexpr Option attach_for{"--for", "", "SECONDS",
                                   "Watch for this long (default: 5); without --pid, every job on the GPUs"};
inline constexpr Option no_nccl_query{"--no-nccl-query", "", "", "Never ask NCCL's status service about a frozen job"};
}  // namespace option

/// `profile` of jobs that are already running, here or on --hosts.
int attach_to_jobs(const Arguments& arguments);

}  // namespace gpufacts
