#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "os/file_handle.hpp"

// Open files, pipes and terminals.
namespace gpufacts {

enum class Stream : std::uint8_t { input, output, error };
inline constexpr Stream standard_input = Stream::input;
inline constexpr Stream standard_output = Stream::output;
inline constexpr Stream standard_error = Stream::error;

/// It is never closed.
const FileHandle& handle_of(Stream stream);
/// A handle of its own for "-", or for a name such as /dev/stderr. Nothing for any other path.
std::optional<FileHandle> open_own_output(const std::string& path);
FileHandle open_own_input();

/// False once the reader has closed the pipe. Any other failure, such as a full disk, throws an Error with the name.
bool write_all(const FileHandle& file, std::string_view text, std::string_view name);
/// For messages, whose failure nobody could be told of.
void write_to_standard_error(std::string_view text);
/// Each call gives the next bytes, which last until the call after it. At the end it gives none.
using ByteSource = std::function<std::string_view()>;
/// A file, or standard input for "-". Opening and reading throw an Error that gives the cause.
ByteSource open_input(const std::string& path);

bool is_terminal(Stream stream);
/// Whether it is a terminal that acts on escape sequences.
bool takes_colors(Stream stream);
bool shows_unicode(Stream stream);
struct TerminalSize {
  int columns = 80;
  int lines = 24;
};
/// The usual size for what is no terminal, or does not tell.
TerminalSize terminal_size(Stream stream);
/// Returns when there is input, at a signal, or at the deadline. False if the stream has closed.
bool wait_for_input(Stream stream, Deadline deadline);
/// How wide a terminal draws it, whatever the user's locale.
int character_columns(char32_t character);

}  // namespace gpufacts
