#include "os/posix/group_witness.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/posix/spawning.hpp"
#include "os/streams.hpp"

namespace gpufacts {
namespace {

/// A scheduler signals a job's processes one after another, within this time.
constexpr double same_signal_seconds = 0.1;
/// An older report is of a signal that went to the witness alone.
constexpr double report_life_seconds = 0.25;
/// On a busy machine the witness may have to wait for a CPU.
constexpr double longest_answer_seconds = 2;

std::string script_for(std::span<const int> signals) {
  std::string script;
  for (const int number : signals) script += formatted("trap 'echo {0}; signalled=1' {0}; ", number);
  // It answers its start and each line with an empty one. `read` fails at a signal as it does at the end of its input.
  return script + "echo; while signalled=; read -r line && echo || [ -n \"$signalled\" ]; do :; done";
}

bool start_shell(std::span<const int> signals, const FileHandle& stream) {
  int pid = 0;
  // A shell cannot trap a signal that it found ignored.
  const int error = spawn({.command = {"/bin/sh", "-c", script_for(signals)},
                           .streams = {stream.number(), stream.number(), stream.number()},
                           .default_signals = signals,
                           .inherits_environment = false},
                          pid);
  return error == 0;
}

}  // namespace

GroupWitness::GroupWitness(std::span<const int> signals) {
  std::array<int, 2> ends{-1, -1};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  socket_ = FileHandle(ends[0]);
  if (!start_shell(signals, FileHandle(ends[1]))) socket_ = FileHandle();
  wait_for_reports(steady_seconds() + longest_answer_seconds);
}

void GroupWitness::wait_for_reports(double until) {
  if (!socket_.is_open()) return;
  pollfd reports{.fd = socket_.number(), .events = POLLIN, .revents = 0};
  poll(&reports, 1, milliseconds_until(deadline_at(until)));
  take_reports();
}

void GroupWitness::take_reports() {
  std::array<char, 256> buffer{};
  const ssize_t size = recv(socket_.number(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) socket_ = FileHandle();
  for (const char character : std::span(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)))) {
    if (character != '\n') {
      unfinished_line_ += character;
    } else if (const auto number = parse_integer(std::exchange(unfinished_line_, {}))) {
      reported_at_[static_cast<int>(*number)] = steady_seconds();
    } else {
      --answers_due_;
    }
  }
}

bool GroupWitness::also_got(int number) {
  const double start = steady_seconds();
  // A shell that gets a signal just before it reads runs the trap only after the next line.
  if (send(socket_.number(), "\n", 1, MSG_DONTWAIT | MSG_NOSIGNAL) == 1) ++answers_due_;
  while (true) {
    const auto report = reported_at_.extract(number);
    if (report && report.mapped() > start - report_life_seconds) return true;
    const double end = start + (answers_due_ > 0 ? longest_answer_seconds : same_signal_seconds);
    if (!socket_.is_open() || steady_seconds() >= end) return false;
    wait_for_reports(end);
  }
}

}  // namespace gpufacts
