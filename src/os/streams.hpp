#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"

// Open files, pipes and terminals, by their descriptors.
namespace gpufacts {

inline constexpr int standard_input = 0;
inline constexpr int standard_output = 1;
inline constexpr int standard_error = 2;

/// False once the reader has closed the pipe. Any other failure, such as a full disk, throws an Error with the name.
bool write_all(int stream, std::string_view text, std::string_view name);
/// Each call gives the next bytes, which last until the call after it. At the end it gives none.
using ByteSource = std::function<std::string_view()>;
/// A file, or standard input for "-". Opening and reading throw an Error that gives the cause.
ByteSource open_input(const std::string& path);

bool is_terminal(int stream);
struct TerminalSize {
  int columns = 80;
  int lines = 24;
};
/// The usual size for what is no terminal, or does not tell.
TerminalSize terminal_size(int stream);
/// Returns when there is input, at a signal, or at the deadline. False if the stream has closed.
bool wait_for_input(int stream, Deadline deadline);
/// How wide a terminal draws it, whatever the user's locale.
int character_columns(char32_t character);

}  // namespace gpufacts
