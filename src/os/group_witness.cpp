#include "os/group_witness.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/streams.hpp"

namespace gpufacts {
namespace {

/// A scheduler signals a job's processes one after another, within this time.
constexpr double same_signal_seconds = 0.1;
/// An older report is of a signal that went to the witness alone.
constexpr double report_life_seconds = 0.25;
constexpr double longest_start_seconds = 1;

std::string script_for(std::span<const int> signals) {
  std::string script;
  for (const int number : signals) script += formatted("trap 'echo {0}; signalled=1' {0}; ", number);
  // `read` fails at a signal as it does at the end of its input.
  return script + "echo ready; while signalled=; read -r line || [ -n \"$signalled\" ]; do :; done";
}

bool start_shell(std::string script, std::span<const int> signals, const Descriptor& stream) {
  sigset_t none;
  sigemptyset(&none);
  sigset_t trapped = none;
  for (const int number : signals) sigaddset(&trapped, number);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  posix_spawnattr_setsigmask(&attributes, &none);
  // A shell cannot trap a signal that it found ignored.
  posix_spawnattr_setsigdefault(&attributes, &trapped);
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  for (const int standard : {standard_input, standard_output, standard_error}) {
    posix_spawn_file_actions_adddup2(&streams, stream.number(), standard);
  }
  std::array<std::string, 2> words{"sh", "-c"};
  const std::array<char*, 4> arguments{words[0].data(), words[1].data(), script.data(), nullptr};
  const std::array<char*, 1> no_environment{nullptr};
  const int failure = posix_spawn(nullptr, "/bin/sh", &streams, &attributes, arguments.data(), no_environment.data());
  posix_spawn_file_actions_destroy(&streams);
  posix_spawnattr_destroy(&attributes);
  return failure == 0;
}

}  // namespace

GroupWitness::GroupWitness(std::span<const int> signals) {
  std::array<int, 2> ends{-1, -1};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  socket_ = Descriptor(ends[0]);
  if (!start_shell(script_for(signals), signals, Descriptor(ends[1]))) socket_ = Descriptor();
  wait_for_reports(steady_seconds() + longest_start_seconds);
}

void GroupWitness::wait_for_reports(double until) {
  if (!socket_.is_open()) return;
  wait_for_input(socket_.number(), deadline_at(until));
  take_reports();
}

void GroupWitness::take_reports() {
  std::array<char, 256> buffer{};
  const ssize_t size = recv(socket_.number(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) socket_ = Descriptor();
  for (const char character : std::span(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)))) {
    if (character != '\n') {
      unfinished_line_ += character;
    } else if (const auto number = parse_integer(std::exchange(unfinished_line_, {}))) {
      reported_at_[static_cast<int>(*number)] = steady_seconds();
    }
  }
}

bool GroupWitness::also_got(int number) {
  const double start = steady_seconds();
  // A shell that gets a signal just before it reads runs the trap only after the next line.
  send(socket_.number(), "\n", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  while (true) {
    const auto report = reported_at_.extract(number);
    if (report && report.mapped() > start - report_life_seconds) return true;
    if (!socket_.is_open() || steady_seconds() >= start + same_signal_seconds) return false;
    wait_for_reports(start + same_signal_seconds);
  }
}

}  // namespace gpufacts
