#include "os/claim_keeper.hpp"

#include <pthread.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <thread>

#include "base/text.hpp"
#include "os/files.hpp"
#include "os/posix/procfs.hpp"
#include "os/process_tree.hpp"
#include "os/processes.hpp"

namespace gpufacts {
namespace {

constexpr std::chrono::milliseconds time_between_looks_at_the_command{100};

// An orphan may never be reaped. A process whose first thread has ended looks like one, but has other threads.
bool still_runs(pid_t pid) {
  if (kill(pid, 0) != 0 && errno == ESRCH) return false;
  const std::string stat = ProcessTree::text_of(pid, "stat").value_or("");
  const Reading<ProcessUse> use = procfs::use_in(stat);
  return !use || use->threads > 1 || !stat.substr(stat.rfind(')')).starts_with(") Z");
}

// What is meant for the job must not end it, and nobody who reads the job's output must wait for it.
void stand_apart(int claims, int socket) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  setsid();
  pthread_setname_np(pthread_self(), "gpu-claim");
  for (const std::string& name : list_directory("/proc/self/fd").value_or({})) {
    const auto number = static_cast<int>(parse_integer(name).value_or(claims));
    if (number != claims && number != socket) close(number);
  }
}

[[noreturn]] void keep(const Claims& claims, int socket) {
  stand_apart(claims.descriptor(), socket);
  pid_t command = 0;
  // The socket ends when its pick does.
  for (pid_t told = 0; recv(socket, &told, sizeof told, MSG_WAITALL) > 0;) command = told;
  while (command != 0 && still_runs(command)) std::this_thread::sleep_for(time_between_looks_at_the_command);
  claims.release_all();
  _exit(0);
}

}  // namespace

ClaimKeeper::ClaimKeeper(const Claims& claims) {
  std::array<int, 2> ends{-1, -1};
  const bool is_connected = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0;
  socket_ = FileHandle(ends[0]);
  const FileHandle its_end(ends[1]);
  pid_ = is_connected ? fork() : -1;
  if (pid_ < 0) throw Error(ErrorCode::failed, "cannot start a process: " + error_text(errno));
  if (pid_ > 0) return;
  socket_ = FileHandle();
  keep(claims, its_end.number());
}

ClaimKeeper::~ClaimKeeper() {
  // Where SIGCHLD was ignored, one that has ended may have passed its PID on.
  if (waitpid(pid_, nullptr, WNOHANG) != 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void ClaimKeeper::follow_calling_process() const {
  const pid_t own = getpid();
  send(socket_.number(), &own, sizeof own, MSG_NOSIGNAL);
}

}  // namespace gpufacts
