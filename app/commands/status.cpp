#include "views/status.hpp"

#include "commands/commands.hpp"
#include "commands/query.hpp"
#include "commands/source.hpp"

namespace gpufacts {
namespace {

int run_status(const Arguments& arguments) {
  return asks_as_smi_would(arguments) ? run_query(arguments) : show_machine(arguments, status_fields(), status_view);
}

}  // namespace

Command status_command() {
  return {"", "Each GPU's load, then the processes on it", with_source_options(query_options()), run_status};
}

}  // namespace gpufacts
