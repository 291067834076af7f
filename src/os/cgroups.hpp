#pragma once

#include <string>

#include <gpufacts/reading.hpp>

namespace gpufacts {

/// What a process runs in.
struct Membership {
  Reading<std::string> container;
  Reading<std::string> pod;
  Reading<std::string> slurm_job;
};

/// Takes the text of /proc/PID/cgroup, of version 1 or 2.
Membership membership_in(const Reading<std::string>& cgroups);

}  // namespace gpufacts
