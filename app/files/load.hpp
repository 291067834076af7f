#pragma once

#include "formats/snapshot_file.hpp"
#include "history/reader.hpp"

// The files that commands read. Each takes a path or "-", unpacks gzip, and throws a bad_input Error with the path.
namespace gpufacts {

Snapshot recalled_snapshot(history::Reader& reader, history::Second time);
/// The options' time chooses a moment of a history too.
SavedMachine load_machine(const std::string& path, const FileOptions& options);
std::variant<SavedMachine, Run> load_machine_or_run(const std::string& path, const FileOptions& options);
/// What was cut off in a file, as a sentence, if anything was.
std::optional<std::string> note_on_cuts(const SampleCounts& samples, const std::string& name);
KernelLog load_kernel_log(const std::string& path, const LogTimes& times);

}  // namespace gpufacts
