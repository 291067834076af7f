#pragma once

#include <string>

#include "formats/json.hpp"
#include "formats/saved_limits.hpp"
#include "formats/saved_samples.hpp"
#include "model/kernel_log.hpp"
#include "model/run.hpp"
#include "model/snapshot.hpp"

namespace gpufacts {

struct SavedMachine {
  Snapshot snapshot;
  SampleCounts samples{};
  /// Its text, if the file is one. Only `check` needs its kernel log, which can be long.
  std::string bug_report{};

  [[nodiscard]] Reading<KernelLog> kernel_log() const;
};

/// A snapshot, nvidia-smi's XML or text, or a bug report, told apart by content. Fields that the file lacks are "not in
/// this file". Of several samples, the time chooses one. Throws a bad_input Error that names the cause.
SavedMachine parse_machine(std::string bytes, std::optional<WallTime> at = {});
/// For `diff`, which also takes what `run` and `profile` have saved.
std::variant<SavedMachine, Run> parse_machine_or_run(std::string bytes, std::optional<WallTime> at,
                                                     Timelines timelines = Timelines::all);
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
