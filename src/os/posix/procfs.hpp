#pragma once

#include "os/processes.hpp"

// The text of /proc/PID/stat.
namespace gpufacts::procfs {

Reading<ProcessUse> use_in(const std::string& stat);
std::optional<std::int64_t> parent_in(std::string_view stat);
std::optional<std::int64_t> wait_status_in(std::string_view stat);

}  // namespace gpufacts::procfs
