#include "os/signals.hpp"

#include <poll.h>

#include <array>
#include <atomic>
#include <csignal>

#include "base/exit_codes.hpp"

namespace gpufacts {
namespace {

constexpr std::array write_signals{SIGPIPE, SIGXFSZ};

std::atomic<int> received_signal{0};
sigset_t newly_ignored{};

}  // namespace

void survive_failed_writes() {
  for (const int number : write_signals) {
    if (std::signal(number, SIG_IGN) != SIG_IGN) sigaddset(&newly_ignored, number);
  }
}

void restore_write_signals() {
  for (const int number : write_signals) {
    if (sigismember(&newly_ignored, number) == 1) std::signal(number, SIG_DFL);
  }
}

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = [](int number) { received_signal = number; };
  for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGHUP}) {
    struct sigaction before {};
    sigaction(number, &action, &before);
    if (number == SIGHUP && before.sa_handler == SIG_IGN) sigaction(number, &before, nullptr);  // nohup
  }
}

int stop_signal() { return received_signal; }

int interrupted_status() { return exit_code_of_signal(stop_signal()); }

bool sleep_until(Deadline time) {
  // Blocked between the test and the sleep, so that none is missed.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  for (auto now = Deadline::clock::now(); now < time && stop_signal() == 0; now = Deadline::clock::now()) {
    const auto left = std::chrono::nanoseconds(time - now).count();
    const timespec span{left / 1'000'000'000, left % 1'000'000'000};
    ppoll(nullptr, 0, &span, &before);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return stop_signal() == 0;
}

void end_by_interrupt() {
  sigset_t interrupt;
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGINT);
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
  pthread_sigmask(SIG_UNBLOCK, &interrupt, nullptr);
}

void raise_resize_signal() { std::raise(SIGWINCH); }

}  // namespace gpufacts
