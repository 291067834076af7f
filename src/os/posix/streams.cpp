#include "os/streams.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <clocale>
#include <cwchar>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/environment.hpp"
#include "os/file_handle.hpp"
#include "os/files.hpp"

namespace gpufacts {

const FileHandle& handle_of(Stream stream) {
  static const auto& all =
      *new std::array{FileHandle(STDIN_FILENO), FileHandle(STDOUT_FILENO), FileHandle(STDERR_FILENO)};
  return all.at(static_cast<std::size_t>(stream));
}

std::optional<FileHandle> open_own_output(const std::string& path) {
  constexpr std::string_view numbered = "/dev/fd/";
  std::optional<std::int64_t> named =
      path.starts_with(numbered) ? parse_integer(path.substr(numbered.size())) : std::nullopt;
  if (path == "-" || path == "/dev/stdout") named = STDOUT_FILENO;
  if (path == "/dev/stderr") named = STDERR_FILENO;
  if (!named) return std::nullopt;
  const auto number = static_cast<int>(*named);
  if ((fcntl(number, F_GETFL) & O_ACCMODE) != O_RDONLY)
    return FileHandle(fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  errno = EBADF;
  return FileHandle();
}

FileHandle open_own_input() { return FileHandle(dup(STDIN_FILENO)); }

bool write_all(const FileHandle& file, std::string_view text, std::string_view name) {
  while (!text.empty()) {
    const ssize_t written = write(file.number(), text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EPIPE) {
      return false;
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = file.number(), .events = POLLOUT, .revents = 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      throw Error(ErrorCode::failed, formatted("cannot write {}: {}", name, error_text(errno)));
    }
  }
  return true;
}

bool is_terminal(Stream stream) { return isatty(handle_of(stream).number()) != 0; }

bool takes_colors(Stream stream) { return is_terminal(stream) && environment_variable("TERM") != "dumb"; }

bool shows_unicode(Stream /*stream*/) {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string locale = lower(environment_variable(name).value_or(""));
    if (!locale.empty()) return contains(locale, "utf-8") || contains(locale, "utf8");
  }
  return false;
}

TerminalSize terminal_size(Stream stream) {
  winsize size{};
  if (ioctl(handle_of(stream).number(), TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return {};
  return {.columns = size.ws_col, .lines = size.ws_row > 0 ? size.ws_row : TerminalSize().lines};
}

bool wait_for_input(Stream stream, Deadline deadline) {
  pollfd input{.fd = handle_of(stream).number(), .events = POLLIN, .revents = 0};
  poll(&input, 1, milliseconds_until(deadline));
  return (input.revents & (POLLHUP | POLLERR | POLLNVAL)) == 0;
}

int character_columns(char32_t character) {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (utf8 == nullptr) return 1;
  const locale_t before = uselocale(utf8);
  const int columns = wcwidth(static_cast<wchar_t>(character));
  uselocale(before);
  return columns < 0 ? 1 : columns;
}

}  // namespace gpufacts
