#pragma once

#include "commands/run_outputs.hpp"
#include "os/child.hpp"

namespace gpufacts {

/// For `run` and `profile`, once their command has ended: judges the run, saves it, and gives the exit code.
int conclude(Run run, const Ending& ending, const RunOutputs& outputs);

}  // namespace gpufacts
