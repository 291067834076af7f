#pragma once

#include <string>

#include "formats/json.hpp"
#include "model/saved_run.hpp"
#include "model/snapshot.hpp"

namespace gpufacts {

/// A snapshot or nvidia-smi's XML, told apart by content. Fields that the file lacks are "not in this file".
/// Throws a bad_input Error that names the cause.
Snapshot parse_snapshot(std::string bytes);
/// The same from JSON that is already parsed.
Snapshot snapshot_in(const Json& json);
/// The same from a path, or from standard input for "-".
Snapshot load_snapshot(const std::string& path);
/// For `diff`, which also takes what `run` and `profile` have saved.
std::variant<Snapshot, SavedRun> load_snapshot_or_run(const std::string& path);
/// Gives that reason to every field that a file has not filled.
void mark_what_is_absent(Snapshot& snapshot);
/// The built-in recording of an H100.
Snapshot demo_snapshot();

}  // namespace gpufacts
