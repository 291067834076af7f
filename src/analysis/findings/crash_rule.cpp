#include "analysis/findings/rules.hpp"

#include "base/format.hpp"

namespace gpufacts::findings {
namespace {

struct Fault {
  int signal;
  std::string_view text;
};
constexpr auto faults = std::to_array<Fault>({{4, "an illegal instruction (SIGILL)"},
                                              {5, "a trap (SIGTRAP)"},
                                              {6, "an abort (SIGABRT)"},
                                              {7, "a bus error (SIGBUS)"},
                                              {8, "an arithmetic fault (SIGFPE)"},
                                              {11, "a segmentation fault (SIGSEGV)"},
                                              {31, "a forbidden system call (SIGSYS)"}});
/// A shell adds the signal to this, so a fault shows through a script that starts the program too.
constexpr int exit_code_of_a_signal = 128;

}  // namespace

std::optional<Finding> crash(const Run& run) {
  const auto* fault = std::ranges::find(faults, run.exit_code.value_or(0) - exit_code_of_a_signal, &Fault::signal);
  if (fault == faults.end()) return {};
  Finding finding{.id = FindingId::crashed,
                  .kind = Finding::Kind::crash,
                  .evidence = formatted("Crashed: the command died of {}.", fault->text),
                  .advice = "Read its last messages. A debugger shows where it faults."};
  if (!run.host.last_line) return finding;
  finding.place = *run.host.last_line;
  finding.evidence += formatted(" The last line seen was {}.", place_text(finding.place));
  finding.advice = "Read its last messages. With PYTHONFAULTHANDLER=1, Python prints the exact line as it dies.";
  return finding;
}

}  // namespace gpufacts::findings
