#include "commands/wrapping.hpp"

#include "base/format.hpp"
#include "os/signals.hpp"
#include "terminal/output.hpp"

namespace gpufacts {

int conclude(Run run, const Ending& ending, const RunOutputs& outputs) {
  if (ending.why_not_started) {
    tell(formatted("cannot run {}: {}", run.command.front(), *ending.why_not_started));
    return ending.exit_code;
  }
  run.exit_code = ending.exit_code;
  const bool all_are_saved = outputs.save(std::move(run));
  if (ending.was_interrupted) end_by_interrupt();
  return ending.exit_code == 0 && !all_are_saved ? static_cast<int>(ErrorCode::failed) : ending.exit_code;
}

}  // namespace gpufacts
