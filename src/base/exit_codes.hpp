#pragma once

// A shell's exit codes.
namespace gpufacts {

inline constexpr int exit_code_cannot_run = 126;
inline constexpr int exit_code_not_found = 127;
/// So a fault shows through a script that starts the program too.
constexpr int exit_code_of_signal(int number) { return 128 + number; }

}  // namespace gpufacts
