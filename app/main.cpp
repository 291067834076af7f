#include <gpufacts/machine.hpp>

#include "arguments/help.hpp"
#include "arguments/parse.hpp"
#include "base/cause.hpp"
#include "base/format.hpp"
#include "commands/commands.hpp"
#include "commands/run_outputs.hpp"
#include "nvidia/driver.hpp"
#include "os/environment.hpp"
#include "os/file_handle.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "os/permissions.hpp"
#include "os/signals.hpp"
#include "os/streams.hpp"
#include "terminal/output.hpp"

namespace gpufacts {
namespace {

std::vector<std::string> inputs_of(const Command& command, const Arguments& arguments) {
  // The words of a command that gpufacts starts may mean anything, such as a run's name.
  const bool starts_a_command = command.wraps_a_command && !arguments.has(option::from);
  std::vector<std::string> inputs = starts_a_command ? std::vector<std::string>() : arguments.operands;
  for (const Option& option : command.options) {
    const std::optional<std::string> path = arguments.text(option);
    if (path && option.takes_a_file() && !option.is_output) inputs.push_back(*path);
  }
  return inputs;
}

void refuse_to_overwrite(const std::vector<std::string>& inputs, const Command& command, const Arguments& arguments) {
  for (const Option& option : command.options) {
    const std::optional<std::string> path = arguments.text(option);
    if (!option.is_output || !path || path == "-") continue;
    const std::optional<FileStatus> output = status_of(command.wraps_a_command ? with_host_and_pid(*path) : *path);
    if (!output || output->kind != FileStatus::Kind::regular) continue;
    for (const std::string& input : inputs) {
      const std::optional<FileStatus> read = input == "-" ? status_of(handle_of(standard_input)) : status_of(input);
      if (read && read->identity == output->identity)
        refuse_arguments(
            formatted("{} would overwrite {}, which is an input", option.name, input == "-" ? *path : input));
    }
  }
}

// A history names users and their commands. Doing this here leaves no command to forget it.
void keep_outputs_as_private_as_histories(const std::vector<std::string>& inputs) {
  for (const std::string& path : inputs) {
    if (is_database(path)) keep_outputs_as_private_as(path);
  }
}

int run(const std::vector<std::string>& words) {
  const std::vector<Command> commands = all_commands();
  const auto [command, arguments] = parse_arguments(commands, words);
  if (arguments.has(option::help)) {
    print(help_page(command, commands, Style::of(standard_output).width));
  } else if (arguments.has(option::version)) {
    print(formatted("gpufacts {}\n", version()));
  } else {
    const std::vector<std::string> inputs = inputs_of(command, arguments);
    refuse_to_overwrite(inputs, command, arguments);
    keep_outputs_as_private_as_histories(inputs);
    return command.run(arguments);
  }
  return 0;
}

}  // namespace
}  // namespace gpufacts

int main(int count, char** words) {
  using namespace gpufacts;
  int status = static_cast<int>(ErrorCode::failed);
  try {
    survive_failed_writes();
    nvidia::enable_fast_start();
    status = run(program_arguments(count, words));
  } catch (const Error& error) {
    tell(error.what());
    status = static_cast<int>(error.code());
  } catch (const std::exception& error) {
    tell(cause_of(error));
  }
  exit_at_once(status);  // nothing is buffered
}
