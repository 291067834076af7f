#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gpufacts::catalog {

/// A shell adds the signal to 128, so a fault shows through a script that starts the program too.
constexpr std::int64_t exit_code_of_signal(std::int64_t number) { return 128 + number; }

/// "an abort (SIGABRT)". Nothing for an exit code that tells of no fault.
std::optional<std::string_view> fault_of(std::int64_t exit_code);

}  // namespace gpufacts::catalog
