#include "views/topo.hpp"

#include "commands/commands.hpp"
#include "commands/source.hpp"

namespace gpufacts {
namespace {

constexpr Option matrix{"--matrix", "-m", "", "Ignored; accepted for compatibility with nvidia-smi"};

int run_topo(const Arguments& arguments) { return show_machine(arguments, topo_fields(), topo_view); }

}  // namespace

Command topo_command() {
  return {"topo", "Show how the GPUs connect to each other, to CPUs and to network adapters",
          with_source_options({matrix}), run_topo};
}

}  // namespace gpufacts
