#include "os/signals.hpp"

#include <atomic>
#include <csignal>

#include "os/host.hpp"
#include "os/windows/waiting.hpp"

namespace gpufacts {
namespace {

std::atomic<int> received_signal{0};

BOOL WINAPI note_stop(DWORD event) {
  const bool is_a_key = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
  received_signal = is_a_key ? SIGINT : SIGTERM;
  SetEvent(windows::stop_event());
  // When its console closes, a process ends as this returns. Until then it has a few seconds to save its result.
  if (!is_a_key) Sleep(INFINITE);
  return 1;
}

}  // namespace

HANDLE windows::stop_event() {
  static HANDLE event = CreateEventW(nullptr, 1, 0, nullptr);
  return event;
}

// An empty drive or a broken library would otherwise open a dialogue box.
void survive_failed_writes() { SetErrorMode(GetErrorMode() | SEM_FAILCRITICALERRORS); }

void catch_stop_signals() { SetConsoleCtrlHandler(note_stop, 1); }

int stop_signal() { return received_signal; }

int interrupted_status() { return static_cast<int>(STATUS_CONTROL_C_EXIT); }

bool sleep_until(Deadline time) {
  while (Deadline::clock::now() < time && stop_signal() == 0) windows::wait_until(time, {windows::stop_event()});
  return stop_signal() == 0;
}

void end_by_interrupt() { exit_at_once(interrupted_status()); }

}  // namespace gpufacts
