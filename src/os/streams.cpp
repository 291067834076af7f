#include "os/streams.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <clocale>
#include <cwchar>
#include <memory>

#include "base/format.hpp"
#include "os/descriptor.hpp"
#include "os/files.hpp"

namespace gpufacts {

bool write_all(int stream, std::string_view text, std::string_view name) {
  while (!text.empty()) {
    const ssize_t written = write(stream, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EPIPE) {
      return false;
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = stream, .events = POLLOUT, .revents = 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      throw Error(ErrorCode::failed, formatted("cannot write {}: {}", name, error_text(errno)));
    }
  }
  return true;
}

ByteSource open_input(const std::string& path) {
  struct Input {
    Descriptor file;
    std::array<char, 65536> block;
  };
  const auto input = std::make_shared<Input>();
  input->file = Descriptor(path == "-" ? dup(standard_input) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!input->file.is_open()) throw Error(ErrorCode::bad_input, error_text(errno));
  return [input] {
    for (;;) {
      const ssize_t got = read(input->file.number(), input->block.data(), input->block.size());
      if (got >= 0) return std::string_view(input->block.data(), static_cast<std::size_t>(got));
      if (errno != EINTR) throw Error(ErrorCode::bad_input, error_text(errno));
    }
  };
}

bool is_terminal(int stream) { return isatty(stream) != 0; }

TerminalSize terminal_size(int stream) {
  winsize size{};
  if (ioctl(stream, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return {};
  return {.columns = size.ws_col, .lines = size.ws_row > 0 ? size.ws_row : TerminalSize().lines};
}

bool wait_for_input(int stream, Deadline deadline) {
  pollfd input{.fd = stream, .events = POLLIN, .revents = 0};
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
