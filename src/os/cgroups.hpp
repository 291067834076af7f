#pragma once

#include <string_view>

#include "model/snapshot.hpp"

namespace gpufacts::procfs {

/// Sets container, pod and Slurm job from the text of /proc/PID/cgroup, of version 1 or 2.
void attribute_to_job(Process& process, const Reading<std::string>& cgroups);

}  // namespace gpufacts::procfs
