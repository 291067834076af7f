#include "os/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <thread>

#include "os/descriptor.hpp"
#include "os/files.hpp"
#include "os/signals.hpp"
#include "os/streams.hpp"

namespace gpufacts {
namespace {

constexpr std::array relayed_signals{SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM};
constexpr int exit_code_not_found = 127;
constexpr int exit_code_cannot_run = 126;
constexpr int exit_code_of_signal_0 = 128;

sigset_t set_of(const auto& numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

struct Pipe {
  Descriptor reader;
  Descriptor writer;

  static Pipe open() {
    std::array<int, 2> ends{-1, -1};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error(ErrorCode::failed, "cannot open a pipe: " + error_text(errno));
    return {Descriptor(ends[0]), Descriptor(ends[1])};
  }
};

/// An idle process in our group. The kernel does not say whether a signal went to us or to the whole group; in the
/// second case this process dies of it. It runs another program, so that `pkill gpufacts` does not hit it too.
class GroupWitness {
 public:
  GroupWitness() { start(); }

  /// Whether the signal that we just got has reached it too.
  bool also_got(int number) {
    // A scheduler signals a job's processes one after another.
    const Deadline deadline = deadline_in(0.1);
    while (pid_ > 0 && Deadline::clock::now() < deadline) {
      if (const auto fatal = replace_if_ended()) return *fatal == number;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return false;
  }

  /// Gives the signal that ended it, or 0. One that exits by itself cannot run here, and gets no successor.
  std::optional<int> replace_if_ended() {
    int status = 0;
    if (pid_ <= 0 || waitpid(pid_, &status, WNOHANG) != pid_) return std::nullopt;
    pid_ = -1;
    if (!WIFSIGNALED(status)) return 0;
    start();
    return WTERMSIG(status);
  }

 private:
  void start() {
    const sigset_t none = set_of(std::array<int, 0>());
    const sigset_t fatal = set_of(relayed_signals);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &fatal);
    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    for (const int stream : {standard_input, standard_output, standard_error}) {
      posix_spawn_file_actions_adddup2(&streams, lifeline_.reader.number(), stream);
    }
    std::array<std::string, 3> words{"sh", "-c", "ulimit -c 0; exec cat"};
    const std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data(), nullptr};
    const std::array<char*, 1> no_environment{nullptr};
    if (posix_spawn(&pid_, "/bin/sh", &streams, &attributes, arguments.data(), no_environment.data()) != 0) pid_ = -1;
    posix_spawn_file_actions_destroy(&streams);
    posix_spawnattr_destroy(&attributes);
  }

  Pipe lifeline_ = Pipe::open();  // it reads this, and so ends with us
  pid_t pid_ = -1;
};

[[noreturn]] void become(const std::vector<char*>& words, const sigset_t& mask, sighandler_t on_child_end,
                         int error_pipe) {
  for (const int number : signals_we_ignore()) std::signal(number, SIG_DFL);
  std::signal(SIGCHLD, on_child_end);
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  execvp(words[0], words.data());
  const int error_number = errno;
  const bool is_told = write(error_pipe, &error_number, sizeof error_number) > 0;
  _exit(is_told && error_number == ENOENT ? exit_code_not_found : exit_code_cannot_run);
}

void relay(const siginfo_t& signal, pid_t child, GroupWitness& witness) {
  const int number = signal.si_signo;
  const bool is_from_a_process = signal.si_code <= 0;
  // A terminal signals the whole group, but tells a hang-up to the session's leader alone.
  const bool is_from_the_terminal = !is_from_a_process && !(number == SIGHUP && getsid(0) == getpid());
  const bool went_to_the_group = witness.also_got(number) || is_from_the_terminal;
  if (went_to_the_group) {
    // `timeout` signals us and then the group, which is meant as one signal.
    const sigset_t same = set_of(std::array{number});
    const timespec no_wait{};
    sigtimedwait(&same, nullptr, &no_wait);
  }
  const bool child_has_it = went_to_the_group && getpgid(child) == getpgrp();
  const bool child_sent_it = is_from_a_process && signal.si_pid == child;
  if (!child_has_it && !child_sent_it) kill(child, number);
}

int wait_and_relay(pid_t child, const sigset_t& watched, GroupWitness& witness) {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t signal{};
    const int number = sigwaitinfo(&watched, &signal);
    if (number == SIGCHLD) {
      witness.replace_if_ended();
    } else if (number > 0) {
      relay(signal, child, witness);
    }
  }
  return status;
}

}  // namespace

Ending run_to_its_end(const std::vector<std::string>& command) {
  std::vector<std::string> copies = command;
  std::vector<char*> words;
  for (std::string& word : copies) words.push_back(word.data());
  words.push_back(nullptr);

  sigset_t watched = set_of(relayed_signals);
  sigaddset(&watched, SIGCHLD);
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &watched, &before);
  const sighandler_t on_child_end = std::signal(SIGCHLD, SIG_DFL);

  GroupWitness witness;
  Pipe errors = Pipe::open();
  const pid_t child = fork();
  if (child < 0) throw Error(ErrorCode::failed, "cannot start a process: " + error_text(errno));
  if (child == 0) become(words, before, on_child_end, errors.writer.number());
  errors.writer = Descriptor();

  Ending ending;
  int error_number = 0;
  if (read(errors.reader.number(), &error_number, sizeof error_number) > 0) {
    ending.why_not_started = error_text(error_number);
  }
  const int status = wait_and_relay(child, watched, witness);
  ending.exit_code = WIFSIGNALED(status) ? exit_code_of_signal_0 + WTERMSIG(status) : WEXITSTATUS(status);
  ending.was_interrupted = WIFSIGNALED(status) && WTERMSIG(status) == SIGINT;
  return ending;
}

}  // namespace gpufacts
