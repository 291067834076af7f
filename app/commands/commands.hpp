#pragma once

#include "arguments/command.hpp"

namespace gpufacts {

Command status_command();
Command info_command();
Command fetch_command();
Command topo_command();
Command snapshot_command();
Command fields_command();
Command generate_command();
Command top_command();
Command pick_command();
Command serve_command();
Command history_command();
Command usage_command();
Command run_command();
Command profile_command();
Command bench_command();
Command check_command();
Command diff_command();

/// In the order of the help.
std::vector<Command> all_commands();

}  // namespace gpufacts
