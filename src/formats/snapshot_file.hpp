#pragma once

#include <string>

#include "formats/json.hpp"
#include "formats/kernel_log_file.hpp"
#include "formats/saved_limits.hpp"
#include "formats/saved_samples.hpp"
#include "model/kernel_log.hpp"
#include "model/run.hpp"
#include "model/snapshot.hpp"

namespace gpufacts {

struct SavedMachine {
  Snapshot snapshot;
  SampleCounts samples{};
  /// A bug report has one, and a paste may have some of its lines.
  Reading<KernelLog> log = Reason::not_in_file;
  /// The file is a kernel log, and describes no machine.
  bool is_only_a_log = false;
};

struct FileOptions {
  /// Chooses one of several samples; by default the last.
  std::optional<WallTime> at{};
  LogTimes log_times{};
  /// Otherwise a kernel log is refused.
  bool may_be_only_a_log = false;
  Timelines timelines = Timelines::all;
  /// Without it, a snapshot's GPUs are not judged again, which saves a seventh of the time.
  bool needs_availability = true;
};

/// A snapshot, any output of nvidia-smi that tells of the GPUs, or a bug report, told apart by content. Fields that the
/// file lacks are "not in this file". Throws a bad_input Error that names the cause.
SavedMachine parse_machine(TextStream text, const FileOptions& options = {});
/// For `diff`, which also takes what `run` and `profile` have saved.
std::variant<SavedMachine, Run> parse_machine_or_run(TextStream text, const FileOptions& options);
/// What `dmesg`, `journalctl -k` or a syslog daemon wrote, or the same in a bug report. Throws a bad_input Error on
/// text that is neither.
KernelLog parse_kernel_log(TextStream text, const LogTimes& times);
/// Just the snapshot of its last sample.
Snapshot parse_snapshot(std::string bytes);
/// The same from a path, or from standard input for "-".
Snapshot load_snapshot(const std::string& path);
/// The same from JSON that is already parsed.
Snapshot snapshot_in(const Json& json);
/// Masks the secrets in what a file says of a process.
void mask_commands(Process& process);
/// Gives that reason to every field that a file has not filled.
void mark_what_is_absent(Snapshot& snapshot);
/// The built-in recording of an H100.
Snapshot demo_snapshot();

}  // namespace gpufacts
