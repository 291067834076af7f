#include "catalog/faults.hpp"

#include <algorithm>
#include <array>

#include "base/exit_codes.hpp"

namespace gpufacts::catalog {
namespace {

struct Fault {
  std::int64_t exit_code;
  std::string_view text;
};
/// Windows ends a process with the status of its exception.
constexpr std::int64_t of_status(std::uint32_t status) { return static_cast<std::int32_t>(status); }
constexpr auto faults = std::to_array<Fault>({
    {exit_code_of_signal(4), "an illegal instruction (SIGILL)"},
    {exit_code_of_signal(5), "a trap (SIGTRAP)"},
    {exit_code_of_signal(6), "an abort (SIGABRT)"},
    {exit_code_of_signal(7), "a bus error (SIGBUS)"},
    {exit_code_of_signal(8), "an arithmetic fault (SIGFPE)"},
    {exit_code_of_signal(11), "a segmentation fault (SIGSEGV)"},
    {exit_code_of_signal(31), "a forbidden system call (SIGSYS)"},
    {of_status(0xC0000005), "an access violation (0xC0000005)"},
    {of_status(0xC000001D), "an illegal instruction (0xC000001D)"},
    {of_status(0xC0000094), "a division by zero (0xC0000094)"},
    {of_status(0xC00000FD), "a stack overflow (0xC00000FD)"},
    {of_status(0xC0000374), "a corrupt heap (0xC0000374)"},
    {of_status(0xC0000409), "an abort or an overrun of its stack (0xC0000409)"},
});

}  // namespace

std::optional<std::string_view> fault_of(std::int64_t exit_code) {
  const auto* fault = std::ranges::find(faults, exit_code, &Fault::exit_code);
  return fault != faults.end() ? std::optional(fault->text) : std::nullopt;
}

}  // namespace gpufacts::catalog
