#include "analysis/findings/rules.hpp"

#include "base/format.hpp"

namespace gpufacts::findings {
namespace {

struct Fault {
  std::int64_t exit_code;
  std::string_view text;
};
/// A shell adds the signal to 128, so a fault shows through a script that starts the program too.
constexpr std::int64_t of_signal(int number) { return 128 + number; }
/// Windows ends a process with the status of its exception.
constexpr std::int64_t of_status(std::uint32_t status) { return static_cast<std::int32_t>(status); }
constexpr auto faults = std::to_array<Fault>({
    {of_signal(4), "an illegal instruction (SIGILL)"},
    {of_signal(5), "a trap (SIGTRAP)"},
    {of_signal(6), "an abort (SIGABRT)"},
    {of_signal(7), "a bus error (SIGBUS)"},
    {of_signal(8), "an arithmetic fault (SIGFPE)"},
    {of_signal(11), "a segmentation fault (SIGSEGV)"},
    {of_signal(31), "a forbidden system call (SIGSYS)"},
    {of_status(0xC0000005), "an access violation (0xC0000005)"},
    {of_status(0xC000001D), "an illegal instruction (0xC000001D)"},
    {of_status(0xC0000094), "a division by zero (0xC0000094)"},
    {of_status(0xC00000FD), "a stack overflow (0xC00000FD)"},
    {of_status(0xC0000374), "a corrupt heap (0xC0000374)"},
    {of_status(0xC0000409), "an abort or an overrun of its stack (0xC0000409)"},
});

}  // namespace

std::optional<Finding> crash(const Run& run) {
  const auto* fault = std::ranges::find(faults, run.exit_code.value_or(0), &Fault::exit_code);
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
