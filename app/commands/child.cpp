#include "commands/child.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/format.hpp"
#include "os/descriptor.hpp"
#include "os/files.hpp"
#include "os/signals.hpp"
#include "terminal/output.hpp"

namespace gpufacts {
namespace {

[[noreturn]] void become(const std::vector<char*>& words, const sigset_t& mask, sighandler_t on_child_end,
                         int error_pipe) {
  for (int number = 1; number < SIGRTMIN; ++number) {
    if (sigismember(&signals_we_ignore(), number) == 1) std::signal(number, SIG_DFL);
  }
  std::signal(SIGCHLD, on_child_end);
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  execvp(words[0], words.data());
  const int error_number = errno;
  _exit(write(error_pipe, &error_number, sizeof error_number) > 0 && error_number == ENOENT ? 127 : 126);
}

int wait_and_relay(pid_t child, const sigset_t& watched) {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t about{};
    const int number = sigwaitinfo(&watched, &about);
    // The terminal signals the child itself; only what a process sent us must be passed on.
    const bool was_sent_to_us = about.si_code <= 0 ? about.si_pid != child : number == SIGHUP && getsid(0) == getpid();
    if (number > 0 && number != SIGCHLD && was_sent_to_us) kill(child, number);
  }
  return status;
}

}  // namespace

Ending run_to_its_end(const std::vector<std::string>& command) {
  std::vector<std::string> copies = command;
  std::vector<char*> words;
  for (std::string& word : copies) words.push_back(word.data());
  words.push_back(nullptr);

  sigset_t watched;
  sigset_t before;
  sigemptyset(&watched);
  for (const int number : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM})
    sigaddset(&watched, number);
  // They stay blocked, so that a second Ctrl-C does not cost the summary.
  pthread_sigmask(SIG_BLOCK, &watched, &before);
  const sighandler_t on_child_end = std::signal(SIGCHLD, SIG_DFL);

  std::array<int, 2> ends{-1, -1};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw Error(ErrorCode::failed, "cannot start a process: " + error_text(errno));
  if (child == 0) become(words, before, on_child_end, ends[1]);
  const Descriptor errors(ends[0]);
  close(ends[1]);
  int error_number = 0;
  const bool has_failed = read(errors.number(), &error_number, sizeof error_number) > 0;
  if (has_failed) tell(formatted("cannot run {}: {}", command.front(), error_text(error_number)));

  const int status = wait_and_relay(child, watched);
  if (WIFSIGNALED(status)) return {128 + WTERMSIG(status), WTERMSIG(status)};
  return {WEXITSTATUS(status), 0, !has_failed};
}

}  // namespace gpufacts
