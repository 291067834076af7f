#include "analysis/findings/rules.hpp"

#include "base/format.hpp"
#include "catalog/faults.hpp"

namespace gpufacts::findings {
namespace {

std::optional<Finding> death_of(const std::string& victim, std::int64_t exit_code, const std::optional<Place>& line) {
  const std::optional<std::string_view> fault = catalog::fault_of(exit_code);
  if (!fault) return {};
  Finding finding{.id = FindingId::crashed,
                  .kind = Finding::Kind::crash,
                  .evidence = formatted("Crashed: {} died of {}.", victim, *fault),
                  .advice = "Read its last messages. A debugger shows where it faults."};
  if (!line) return finding;
  finding.place = *line;
  finding.evidence += formatted(" The last line seen was {}.", place_text(finding.place));
  finding.advice = "Read its last messages. With PYTHONFAULTHANDLER=1, Python prints the exact line as it dies.";
  return finding;
}

}  // namespace

std::optional<Finding> crash(const Run& run) {
  const std::int64_t exit_code = run.exit_code.value_or(0);
  const std::optional<Crash>& first = run.host.first_crash;
  const bool is_the_commands = first && first->exit_code == exit_code && !first->rank;
  // A job that was watched from outside has no exit code.
  const bool has_failed = exit_code != 0 || run.command.empty();
  if (!has_failed || !first || is_the_commands) return death_of("the command", exit_code, run.host.last_line);
  // A launcher such as torchrun exits with 1, whatever its rank died of.
  const std::string victim =
      first->rank ? formatted("rank {} (PID {})", *first->rank, first->pid) : formatted("process {}", first->pid);
  std::optional<Finding> finding = death_of(victim, first->exit_code, first->last_line);
  if (!finding) return finding;
  std::tie(finding->pid, finding->rank) = std::pair(first->pid, first->rank);
  if (first->outlived_rank) {
    finding->evidence += formatted(" Rank {} had ended before it.", *first->outlived_rank);
    finding->advice = formatted("Read the last messages of rank {} first, since the others abort when one leaves.",
                                *first->outlived_rank);
  }
  return finding;
}

}  // namespace gpufacts::findings
