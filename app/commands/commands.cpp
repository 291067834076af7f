#include "commands/commands.hpp"

namespace gpufacts {

std::vector<Command> all_commands() {
  std::vector<Command> commands{
      status_command(), info_command(),    fetch_command(), topo_command(),   top_command(),      pick_command(),
      run_command(),    profile_command(), bench_command(), check_command(),  snapshot_command(), diff_command(),
      serve_command(),  history_command(), usage_command(), fields_command(), generate_command(),
  };
  for (Command& command : commands) command.options.insert(command.options.end(), {option::help, option::version});
  return commands;
}

}  // namespace gpufacts
