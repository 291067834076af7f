#include "os/streams.hpp"

#include <array>
#include <cerrno>

#include "base/format.hpp"
#include "os/files.hpp"
#include "os/windows/system.hpp"
#include "os/windows/waiting.hpp"

namespace gpufacts {
namespace {

std::optional<DWORD> console_mode_of(const FileHandle& file) {
  DWORD mode = 0;
  return GetConsoleMode(windows::native(file), &mode) != 0 ? std::optional(mode) : std::nullopt;
}

FileHandle copy_of(const FileHandle& file) {
  HANDLE copy = nullptr;
  // A handle of -1 would stand for the process.
  if (file.is_open())
    DuplicateHandle(GetCurrentProcess(), windows::native(file), GetCurrentProcess(), &copy, 0, 0,
                    DUPLICATE_SAME_ACCESS);
  return windows::owned(copy);
}

/// Calls the system until it has taken all the text.
template <class Character, class Write>
bool write_in_parts(std::basic_string_view<Character> text, const Write& write) {
  constexpr std::size_t longest_part = 1 << 20;
  for (DWORD written = 0; !text.empty(); text.remove_prefix(written)) {
    if (write(text.data(), static_cast<DWORD>(std::min(text.size(), longest_part)), &written) == 0)
      return windows::failed();
  }
  return true;
}

}  // namespace

const FileHandle& handle_of(Stream stream) {
  static const auto& all =
      *new std::array{windows::owned(GetStdHandle(STD_INPUT_HANDLE)), windows::owned(GetStdHandle(STD_OUTPUT_HANDLE)),
                      windows::owned(GetStdHandle(STD_ERROR_HANDLE))};
  return all.at(static_cast<std::size_t>(stream));
}

std::optional<FileHandle> open_own_output(const std::string& path) {
  return path == "-" ? std::optional(copy_of(handle_of(standard_output))) : std::nullopt;
}

FileHandle open_own_input() { return copy_of(handle_of(standard_input)); }

// A console would read bytes by its code page.
bool write_all(const FileHandle& file, std::string_view text, std::string_view name) {
  HANDLE handle = windows::native(file);
  const auto to_console = [&](const wchar_t* part, DWORD size, DWORD* done) {
    return WriteConsoleW(handle, part, size, done, nullptr);
  };
  const auto to_file = [&](const char* part, DWORD size, DWORD* done) {
    return WriteFile(handle, part, size, done, nullptr);
  };
  if (console_mode_of(file) ? write_in_parts<wchar_t>(windows::wide(text), to_console) : write_in_parts(text, to_file))
    return true;
  if (errno == EPIPE) return false;
  throw Error(ErrorCode::failed, formatted("cannot write {}: {}", name, error_text(errno)));
}

bool is_terminal(Stream stream) { return console_mode_of(handle_of(stream)).has_value(); }

bool takes_colors(Stream stream) {
  const std::optional<DWORD> mode = console_mode_of(handle_of(stream));
  return mode && SetConsoleMode(windows::native(handle_of(stream)), *mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

// A shell decodes what it reads from a pipe by an old code page.
bool shows_unicode(Stream stream) { return is_terminal(stream); }

TerminalSize terminal_size(Stream stream) {
  CONSOLE_SCREEN_BUFFER_INFO console{};
  if (GetConsoleScreenBufferInfo(windows::native(handle_of(stream)), &console) == 0) return {};
  return {.columns = console.srWindow.Right - console.srWindow.Left + 1,
          .lines = console.srWindow.Bottom - console.srWindow.Top + 1};
}

bool wait_for_input(Stream stream, Deadline deadline) {
  // Only a console can be waited for.
  const bool is_a_console = is_terminal(stream);
  windows::wait_until(deadline, {windows::stop_event(), is_a_console ? windows::native(handle_of(stream)) : nullptr});
  return is_a_console;
}

int character_columns(char32_t character) {
  // Emoji and the rarer ideographs.
  if (character > 0xFFFF) return 2;
  const auto letter = static_cast<wchar_t>(character);
  WORD kind = 0;
  GetStringTypeW(CT_CTYPE3, &letter, 1, &kind);
  const bool is_hangul = character >= 0xAC00 && character <= 0xD7A3;
  if ((kind & C3_NONSPACING) != 0 && (kind & C3_ALPHA) == 0) return 0;
  const bool is_wide =
      (kind & (C3_FULLWIDTH | C3_IDEOGRAPH | C3_HIRAGANA | C3_KATAKANA)) != 0 && (kind & C3_HALFWIDTH) == 0;
  return is_wide || is_hangul ? 2 : 1;
}

}  // namespace gpufacts
