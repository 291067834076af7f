#pragma once

#include "commands/run_measurement.hpp"
#include "commands/run_outputs.hpp"
#include "os/child.hpp"

namespace gpufacts {

/// Runs it to its end, and tells if it hangs.
Ending run_under_watch(const std::vector<std::string>& command, const std::map<std::string, std::string>& environment,
                       RunMeasurement& measurement, const RunOutputs& outputs);

/// For `run` and `profile`, once their command has ended: judges the run, saves it, and gives the exit code.
int conclude(Run run, const Ending& ending, const RunOutputs& outputs);

}  // namespace gpufacts
