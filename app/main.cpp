#include <gpufacts/machine.hpp>

#include "arguments/help.hpp"
#include "arguments/parse.hpp"
#include "base/cause.hpp"
#include "base/format.hpp"
#include "commands/commands.hpp"
#include "nvidia/driver.hpp"
#include "os/host.hpp"
#include "os/signals.hpp"
#include "terminal/output.hpp"

namespace gpufacts {
namespace {

int run(const std::vector<std::string>& words) {
  const std::vector<Command> commands = all_commands();
  const auto [command, arguments] = parse_arguments(commands, words);
  if (arguments.has(option::help)) {
    print(help_page(command, commands, Style::of(standard_output).width));
  } else if (arguments.has(option::version)) {
    print(formatted("gpufacts {}\n", version()));
  } else {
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
    status = run({words + std::min(count, 1), words + count});
  } catch (const Error& error) {
    tell(error.what());
    status = static_cast<int>(error.code());
  } catch (const std::exception& error) {
    tell(cause_of(error));
  }
  exit_at_once(status);  // nothing is buffered
}
