#include "os/end_process.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "os/file_handle.hpp"
#include "os/files.hpp"
#include "os/processes.hpp"

namespace gpufacts {
namespace {

/// pidfd_send_signal has this number on every architecture, and headers before Linux 5.1 lack it.
constexpr long send_signal_call = 424;

[[noreturn]] void refuse_to_signal(const std::string& why) { throw Error(ErrorCode::failed, why); }

}  // namespace

const bool can_ask_to_end = true;

void end_process(std::int64_t pid, double started, Force force) {
  if (is_in_child_namespace()) refuse_to_signal("in a container, the driver's PIDs may belong to the host");
  // The folder is a pidfd. It is opened first, so it is of the process that passes the tests below, or of a dead one.
  const FileHandle pidfd(open(system_path("/proc/" + std::to_string(pid)).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!pidfd.is_open() || use_of(pid).map(&ProcessUse::started) != started) refuse_to_signal("it has already ended");
  const Reading<bool> uses_gpu = has_gpu_open(pid);
  if (uses_gpu.is(Reason::no_permission)) refuse_to_signal("it belongs to another user");
  if (uses_gpu != true) refuse_to_signal("it has no GPU open");

  if (syscall(send_signal_call, pidfd.number(), force == Force::kill ? SIGKILL : SIGTERM, nullptr, 0) == 0) return;
  if (errno == ENOSYS) refuse_to_signal("signalling it safely needs Linux 5.1 or later");
  refuse_to_signal(errno == ESRCH ? "it has already ended" : error_text(errno));
}

}  // namespace gpufacts
