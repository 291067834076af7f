#pragma once

#include "model/snapshot.hpp"

namespace gpufacts::procfs {

/// Adds name, user, command, age and job to a process that has its PID. Where that PID may belong to another namespace
/// and the local process of that number shows no sign of using a GPU, they get that reason instead.
void describe(Process& process);

bool descends_from_us(std::int64_t pid);
/// Whether we are in a container, or are denied a GPU's device node as a scheduler's jobs are.
bool may_hide_gpus();

}  // namespace gpufacts::procfs
