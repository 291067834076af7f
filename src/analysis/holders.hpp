#pragma once

#include "model/snapshot.hpp"

namespace gpufacts {

/// "slurm 4711", "pod team/trainer-0" or "container 0123456789ab"; empty for a process in none.
std::string job_of(const Process& process);
/// The command line, without the program's folder.
Reading<std::string> short_command(const Process& process);
/// "alice's pick (PID 4242)"; nothing for a GPU without a claim.
std::optional<std::string> claimant_of(const Gpu& gpu);
/// Its processes without the desktop's, unless there are no others; those with the most memory first.
std::vector<const Process*> holders_of(const Gpu& gpu);

}  // namespace gpufacts
