#include "os/exit_watch.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>

#include "os/posix/procfs.hpp"
#include "os/posix/wait_status.hpp"
#include "os/process_tree.hpp"

namespace gpufacts {
namespace {

// The headers of the systems that gpufacts is built on lack these. They are the same on every architecture.
constexpr long pidfd_open_call = 434;
constexpr std::uint64_t pidfd_info_exit = 1U << 3U;
struct PidfdInfo {
  std::uint64_t mask = 0;
  std::array<std::uint32_t, 13> identity{};
  std::int32_t wait_status = 0;
};
constexpr unsigned long pidfd_get_info = _IOWR(0xFF, 11, PidfdInfo);

}  // namespace

ExitWatch::ExitWatch(std::int64_t pid) : pid_(pid), pidfd_(static_cast<int>(syscall(pidfd_open_call, pid, 0))) {}

std::optional<int> ExitWatch::exit_code() const {
  // In this order a process that is collected in between is not missed.
  const auto shown = procfs::wait_status_in(ProcessTree::text_of(pid_, "stat").value_or("")).value_or(0);
  PidfdInfo info{.mask = pidfd_info_exit};
  if (ioctl(pidfd_.number(), pidfd_get_info, &info) == 0 && (info.mask & pidfd_info_exit) != 0)
    return exit_code_in(info.wait_status);
  return shown != 0 ? std::optional(exit_code_in(static_cast<int>(shown))) : std::nullopt;
}

}  // namespace gpufacts
