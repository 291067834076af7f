#include "os/piped_child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "os/files.hpp"
#include "os/posix/spawning.hpp"
#include "os/posix/wait_status.hpp"
#include "os/streams.hpp"

namespace gpufacts {
namespace {

/// A child closes its output a moment before it ends, and its end wakes nobody.
constexpr std::int64_t milliseconds_between_looks = 5;

/// Closes the pipe at its end. Gives whether anything came.
bool append_some(FileHandle& pipe, std::string& text) {
  std::array<char, 65536> block;
  const ssize_t got = pipe.is_open() ? ::read(pipe.number(), block.data(), block.size()) : -1;
  if (got > 0) text.append(block.data(), static_cast<std::size_t>(got));
  if (got == 0) pipe = FileHandle();
  return got > 0;
}

}  // namespace

std::vector<std::string> in_a_shell(const std::string& text) { return {"/bin/sh", "-c", text}; }

PipedChild::PipedChild(std::vector<std::string> command, std::string_view input) {
  // Where a parent has had it ignored, the kernel would reap the child and reuse its PID.
  std::signal(SIGCHLD, SIG_DFL);
  const Pipe in = Pipe::open();
  Pipe out = Pipe::open();
  Pipe errors = Pipe::open();
  write_all(in.writer, input, "a pipe");
  constexpr std::array ignored_by_us{SIGPIPE, SIGXFSZ};
  const std::string program = command[0];
  const int error = spawn({.command = std::move(command),
                           .streams = {in.reader.number(), out.writer.number(), errors.writer.number()},
                           .default_signals = ignored_by_us,
                           .in_own_session = true},
                          pid_);
  if (error != 0) throw Error(ErrorCode::failed, "cannot run " + program + ": " + error_text(error));
  output_ = std::move(out.reader);
  errors_ = std::move(errors.reader);
  for (const FileHandle* pipe : {&output_, &errors_}) fcntl(pipe->number(), F_SETFL, O_NONBLOCK);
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
    exit_code_ = exit_code_in(status);
  }
  const bool has_output = append_some(output_, output);
  const bool has_errors = append_some(errors_, errors);
  return pid_ == 0 && !has_output && !has_errors ? std::optional(exit_code_) : std::nullopt;
}

bool PipedChild::wait_for_any(const std::vector<const PipedChild*>& children, std::optional<Stream> stream,
                              Deadline deadline) {
  constexpr std::int64_t longest_wait = 1000;
  std::int64_t milliseconds = std::chrono::ceil<std::chrono::milliseconds>(deadline - Deadline::clock::now()).count();
  std::vector<pollfd> inputs{{stream ? handle_of(*stream).number() : -1, POLLIN, 0}};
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
