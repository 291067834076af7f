#include "os/kernel_log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <ctime>

#include "base/time.hpp"
#include "os/file_handle.hpp"
#include "os/files.hpp"

namespace gpufacts {

Reading<std::string> read_kernel_log() {
  const FileHandle log(open(system_path("/dev/kmsg").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!log.is_open())
    return errno == ENOENT ? Missing{Reason::not_supported, "there is no /dev/kmsg"}
                           : Missing{Reason::no_permission, "reading the kernel log needs root"};
  constexpr std::size_t most_bytes = 64U << 20U;
  std::string text;
  std::array<char, 16384> block{};
  while (text.size() < most_bytes) {
    const ssize_t got = read(log.number(), block.data(), block.size());
    // EPIPE only says that records were overwritten meanwhile.
    if (got < 0 && (errno == EPIPE || errno == EINTR)) continue;
    if (got < 0 && errno != EAGAIN) return Missing{Reason::no_data, error_text(errno)};
    if (got <= 0) break;
    text.append(block.data(), static_cast<std::size_t>(got));
  }
  if (text.empty()) return Missing{Reason::no_data, "the kernel log is empty"};
  return text;
}

double seconds_on_log_clock() {
  timespec with_sleep{};
  clock_gettime(CLOCK_BOOTTIME, &with_sleep);
  const double awake = steady_seconds();
  const double asleep = static_cast<double>(with_sleep.tv_sec) + static_cast<double>(with_sleep.tv_nsec) / 1e9 - awake;
  const std::optional<double> uptime = seconds_since_boot();
  return uptime ? *uptime - asleep : awake;
}

}  // namespace gpufacts
