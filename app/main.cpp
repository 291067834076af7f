#include <gpufacts/machine.hpp>

#include "arguments/help.hpp"
#include "arguments/parse.hpp"
#include "base/cause.hpp"
#include "base/format.hpp"
#include "commands/commands.hpp"
#include "nvidia/driver.hpp"
#include "os/environment.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "os/permissions.hpp"
#include "os/signals.hpp"
#include "terminal/output.hpp"

namespace gpufacts {
namespace {

// A history names users and their commands. Doing this here leaves no command to forget it.
void keep_outputs_as_private_as_histories(const Command& command, const Arguments& arguments) {
  std::vector<std::string> inputs = command.wraps_a_command ? std::vector<std::string>() : arguments.operands;
  if (const auto path = arguments.text(option::from)) inputs.push_back(*path);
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
    keep_outputs_as_private_as_histories(command, arguments);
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
