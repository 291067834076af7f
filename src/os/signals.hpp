#pragma once

#include "base/time.hpp"

namespace gpufacts {

/// Makes a closed pipe or a file size limit an error of the write, not the end of the process.
void survive_failed_writes();
/// Undoes that for a child. Safe between fork and exec.
void restore_write_signals();

/// From here on SIGINT, SIGQUIT, SIGTERM and SIGHUP ask to stop instead of killing.
void catch_stop_signals();
/// The signal that asked to stop, or 0.
int stop_signal();
/// The exit code that a shell gives a command which that signal ended.
int interrupted_status();
/// False if a signal asked to stop.
bool sleep_until(Deadline time);

/// Ends this process by SIGINT. A shell stops its script only for a command that ended so.
void end_by_interrupt();

/// As if the terminal's size had changed.
void raise_resize_signal();

}  // namespace gpufacts
