#include "os/piped_child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "os/files.hpp"
#include "os/spawning.hpp"
#include "os/streams.hpp"

namespace gpufacts {
namespace {

/// A child closes its output a moment before it ends, and its end wakes nobody.
constexpr std::int64_t milliseconds_between_looks = 5;

/// Closes the pipe at its end. Gives whether anything came.
bool read_some(Descriptor& pipe, std::string& text) {
  std::array<char, 65536> block;
  const ssize_t got = pipe.is_open() ? ::read(pipe.number(), block.data(), block.size()) : -1;
  if (got > 0) text.append(block.data(), static_cast<std::size_t>(got));
  if (got == 0) pipe = Descriptor();
  return got > 0;
}

int spawn(pid_t& pid, std::vector<std::string>& command, const std::array<int, 3>& streams) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (std::size_t stream = 0; stream < streams.size(); ++stream)
    posix_spawn_file_actions_adddup2(&actions, streams.at(stream), static_cast<int>(stream));
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t ignored_by_us;
  sigemptyset(&ignored_by_us);
  sigaddset(&ignored_by_us, SIGPIPE);
  sigaddset(&ignored_by_us, SIGXFSZ);
  posix_spawnattr_setsigdefault(&attributes, &ignored_by_us);
  // Our own threads block every signal.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&pid, command[0].c_str(), &actions, &attributes, pointers_to(command).data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

PipedChild::PipedChild(std::vector<std::string> command, std::string_view input) {
  // Where a parent has had it ignored, the kernel would reap the child and reuse its PID.
  std::signal(SIGCHLD, SIG_DFL);
  const Pipe in = Pipe::open();
  Pipe out = Pipe::open();
  Pipe errors = Pipe::open();
  write_all(in.writer.number(), input, "a pipe");
  if (const int error = spawn(pid_, command, {in.reader.number(), out.writer.number(), errors.writer.number()}))
    throw Error(ErrorCode::failed, "cannot run " + command[0] + ": " + error_text(error));
  output_ = std::move(out.reader);
  errors_ = std::move(errors.reader);
  for (const Descriptor* pipe : {&output_, &errors_}) fcntl(pipe->number(), F_SETFL, O_NONBLOCK);
}

PipedChild::~PipedChild() {
  if (pid_ == 0) return;
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

std::optional<int> PipedChild::read(std::string& output, std::string& errors) {
  int status = 0;
  if (pid_ != 0 && waitpid(pid_, &status, WNOHANG) == pid_) {
    pid_ = 0;
    exit_code_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
  const bool has_output = read_some(output_, output);
  const bool has_errors = read_some(errors_, errors);
  return pid_ == 0 && !has_output && !has_errors ? std::optional(exit_code_) : std::nullopt;
}

bool PipedChild::wait_for_any(const std::vector<const PipedChild*>& children, std::optional<int> stream,
                              Deadline deadline) {
  constexpr std::int64_t longest_wait = 1000;
  std::int64_t milliseconds = std::chrono::ceil<std::chrono::milliseconds>(deadline - Deadline::clock::now()).count();
  std::vector<pollfd> inputs{{stream.value_or(-1), POLLIN, 0}};
  for (const PipedChild* child : children) {
    inputs.push_back({child->output_.number(), POLLIN, 0});
    inputs.push_back({child->errors_.number(), POLLIN, 0});
    if (!child->output_.is_open() || child->pid_ == 0)
      milliseconds = std::min(milliseconds, milliseconds_between_looks);
  }
  const int ready =
      poll(inputs.data(), inputs.size(), static_cast<int>(std::clamp<std::int64_t>(milliseconds, 0, longest_wait)));
  return ready < 0 || inputs.front().revents != 0;
}

void PipedChild::allow_many() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  constexpr rlim_t enough = 8192;
  files.rlim_cur = std::max(files.rlim_cur, std::min(files.rlim_max, enough));
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace gpufacts
