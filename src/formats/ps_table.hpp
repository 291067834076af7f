#pragma once

#include <string_view>

#include "model/snapshot.hpp"

namespace gpufacts {

/// For `ps -o`.
inline constexpr std::string_view ps_columns = "pid,user:64,etimes,pcpu,rss,args";

/// Gives processes from nvidia-smi's XML their user, command, age, CPU share and host memory.
void add_from_ps(Snapshot& snapshot, std::string_view table);

}  // namespace gpufacts
