#include <array>
#include <gpufacts/error.hpp>

#include "os/child.hpp"
#include "os/piped_child.hpp"
#include "os/signals.hpp"
#include "os/windows/spawning.hpp"
#include "os/windows/waiting.hpp"

namespace gpufacts {
namespace {

/// A pipe without a name cannot be waited for.
constexpr double seconds_between_looks = 0.005;

struct Pipe {
  FileHandle reader;
  FileHandle writer;
};

Pipe open_pipe() {
  constexpr DWORD capacity = 65536;
  HANDLE reader = nullptr;
  HANDLE writer = nullptr;
  if (CreatePipe(&reader, &writer, nullptr, capacity) == 0)
    throw Error(ErrorCode::failed, "cannot open a pipe: " + windows::last_error_text());
  return {windows::owned(reader), windows::owned(writer)};
}

/// Gives whether anything had come.
bool append_waiting(const FileHandle& pipe, std::string& text) {
  DWORD waiting = 0;
  if (PeekNamedPipe(windows::native(pipe), nullptr, 0, nullptr, &waiting, nullptr) == 0 || waiting == 0) return false;
  std::array<char, 65536> block;
  text.append(block.data(), read_some(pipe, block).value_or(0));
  return true;
}

FileHandle job_that_ends_when_closed() {
  FileHandle job = windows::owned(CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
  SetInformationJobObject(windows::native(job), JobObjectExtendedLimitInformation, &limits, sizeof limits);
  return job;
}

}  // namespace

// Only `profile` and `pick` pass more than the command, and neither runs here.
Ending run_to_its_end(const std::vector<std::string>& command,
                      const std::map<std::string, std::string>& /*more_environment*/,
                      const std::function<void()>& /*before_exec*/) try {
  // The console tells the command of Ctrl-C too.
  catch_stop_signals();
  const FileHandle child = windows::spawn(
      {.command = command,
       .streams = {&handle_of(standard_input), &handle_of(standard_output), &handle_of(standard_error)}});
  WaitForSingleObject(windows::native(child), INFINITE);
  const int exit_code = windows::exit_code_of(child);
  return {.exit_code = exit_code,
          .was_interrupted = exit_code == interrupted_status(),
          .was_told_to_stop = stop_signal() != 0};
} catch (const windows::NotStarted& failure) {
  return {.exit_code = failure.is_missing ? exit_code_not_found : exit_code_cannot_run, .why_not_started = failure.why};
}

PipedChild::PipedChild(std::vector<std::string> command, std::string_view input) : job_(job_that_ends_when_closed()) {
  const Pipe in = open_pipe();
  Pipe out = open_pipe();
  Pipe errors = open_pipe();
  write_all(in.writer, input, "a pipe");
  try {
    process_ = windows::spawn({.command = command,
                               .streams = {&in.reader, &out.writer, &errors.writer},
                               .job = &job_,
                               .shares_console = false});
  } catch (const windows::NotStarted& failure) {
    throw Error(ErrorCode::failed, "cannot run " + command[0] + ": " + failure.why);
  }
  output_ = std::move(out.reader);
  errors_ = std::move(errors.reader);
}

// As on Linux, what a command leaves running when it ends by itself goes on.
PipedChild::~PipedChild() {
  if (WaitForSingleObject(windows::native(process_), 0) != WAIT_OBJECT_0) return;
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION no_limits{};
  SetInformationJobObject(windows::native(job_), JobObjectExtendedLimitInformation, &no_limits, sizeof no_limits);
}

std::optional<int> PipedChild::read(std::string& output, std::string& errors) {
  const bool has_ended = WaitForSingleObject(windows::native(process_), 0) == WAIT_OBJECT_0;
  const bool has_output = append_waiting(output_, output);
  const bool has_errors = append_waiting(errors_, errors);
  return has_ended && !has_output && !has_errors ? std::optional(windows::exit_code_of(process_)) : std::nullopt;
}

bool PipedChild::wait_for_any(const std::vector<const PipedChild*>& /*children*/, std::optional<Stream> /*stream*/,
                              Deadline deadline) {
  windows::wait_until(std::min(deadline, deadline_in(seconds_between_looks)), {});
  return stop_signal() != 0;
}

void PipedChild::allow_many() {}

}  // namespace gpufacts
