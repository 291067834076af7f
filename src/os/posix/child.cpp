#include "os/child.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "os/files.hpp"
#include "os/posix/group_witness.hpp"
#include "os/posix/spawning.hpp"
#include "os/posix/wait_status.hpp"
#include "os/signals.hpp"

namespace gpufacts {
namespace {

constexpr std::array relayed_signals{SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM};

sigset_t set_of(const auto& numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& more) {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string text = *variable;
    if (!more.contains(text.substr(0, text.find('=')))) variables.push_back(text);
  }
  for (const auto& [name, value] : more) variables.push_back(name + "=" + value);
  return variables;
}

[[noreturn]] void become(const std::vector<char*>& words, const std::vector<char*>& environment, const sigset_t& mask,
                         sighandler_t on_child_end, int error_pipe) {
  restore_write_signals();
  std::signal(SIGCHLD, on_child_end);
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  execvpe(words[0], words.data(), environment.data());
  const int error_number = errno;
  const bool is_reported = write(error_pipe, &error_number, sizeof error_number) > 0;
  _exit(is_reported && error_number == ENOENT ? exit_code_not_found : exit_code_cannot_run);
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

int wait_and_relay(pid_t child, const sigset_t& watched, GroupWitness& witness, Ending& ending) {
  const FileHandle signals(signalfd(-1, &watched, SFD_CLOEXEC));
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    std::array<pollfd, 2> inputs{{{signals.number(), POLLIN, 0}, {witness.reports(), POLLIN, 0}}};
    if (signals.is_open()) poll(inputs.data(), inputs.size(), -1);
    if (inputs[1].revents != 0) {
      witness.take_reports();
      continue;
    }
    siginfo_t signal{};
    const int number = sigwaitinfo(&watched, &signal);
    ending.was_told_to_stop |= number == SIGTERM || number == SIGINT;
    if (number > 0 && number != SIGCHLD) relay(signal, child, witness);
  }
  return status;
}

}  // namespace

Ending run_to_its_end(const std::vector<std::string>& command,
                      const std::map<std::string, std::string>& more_environment,
                      const std::function<void()>& before_exec) {
  std::vector<std::string> command_copy = command;
  std::vector<std::string> variables = environment_with(more_environment);
  const std::vector<char*> words = pointers_to(command_copy);
  const std::vector<char*> environment = pointers_to(variables);

  sigset_t watched = set_of(relayed_signals);
  sigaddset(&watched, SIGCHLD);
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &watched, &before);
  const sighandler_t on_child_end = std::signal(SIGCHLD, SIG_DFL);

  GroupWitness witness(relayed_signals);
  Pipe errors = Pipe::open();
  const pid_t child = fork();
  if (child < 0) throw Error(ErrorCode::failed, "cannot start a process: " + error_text(errno));
  if (child == 0 && before_exec) before_exec();
  if (child == 0) become(words, environment, before, on_child_end, errors.writer.number());
  errors.writer = FileHandle();

  Ending ending;
  int error_number = 0;
  if (read(errors.reader.number(), &error_number, sizeof error_number) > 0) {
    ending.why_not_started = error_text(error_number);
  }
  const int status = wait_and_relay(child, watched, witness, ending);
  ending.exit_code = exit_code_in(status);
  ending.was_interrupted = WIFSIGNALED(status) && WTERMSIG(status) == SIGINT;
  return ending;
}

}  // namespace gpufacts
