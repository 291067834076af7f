#include "os/exit_watch.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>

#include "os/posix/procfs.hpp"
#include "os/posix/wait_status.hpp"
#include "os/process_tree.hpp"
#include "os/threads.hpp"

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
  if (noted_code_) return noted_code_;
  // In this order a process that is collected in between is not missed.
  const auto shown = procfs::wait_status_in(ProcessTree::text_of(pid_, "stat").value_or("")).value_or(0);
  PidfdInfo info{.mask = pidfd_info_exit};
  if (ioctl(pidfd_.number(), pidfd_get_info, &info) == 0 && (info.mask & pidfd_info_exit) != 0)
    return exit_code_in(info.wait_status);
  return shown != 0 ? std::optional(exit_code_in(static_cast<int>(shown))) : std::nullopt;
}

std::vector<std::int64_t> ExitWatch::attend(std::span<ExitWatch* const> watches, Deadline deadline) {
  std::vector<std::int64_t> ended;
  std::vector<pollfd> ends;
  for (const ExitWatch* watch : watches)
    ends.push_back({.fd = watch->has_ended_ ? -1 : watch->pidfd_.number(), .events = POLLIN, .revents = 0});
  while (poll(ends.data(), ends.size(), milliseconds_until(deadline)) > 0) {
    for (std::size_t place = 0; place < ends.size(); ++place) {
      if (ends[place].revents == 0) continue;
      watches[place]->noted_code_ = watches[place]->exit_code();
      watches[place]->has_ended_ = true;
      ends[place].fd = -1;
      ended.push_back(watches[place]->pid_);
    }
  }
  // A signal may have cut the wait short.
  pause_until(deadline);
  return ended;
}

}  // namespace gpufacts
