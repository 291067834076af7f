#include "views/status.hpp"

#include "commands/commands.hpp"
#include "commands/source.hpp"

namespace gpufacts {
namespace {

int run_status(const Arguments& arguments) { return show_machine(arguments, status_fields(), status_view); }

}  // namespace

Command status_command() {
  return {"", "Each GPU's load, then the processes on it", with_source_options({}), run_status};
}

}  // namespace gpufacts
