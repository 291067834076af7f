#pragma once

#include <string>

#include "os/file_handle.hpp"

namespace gpufacts {

/// Opens a regular file for its only writer, who keeps it until the handle closes. A new or empty file takes the
/// owner, group and mode of its predecessor, if that is open. Otherwise it is its owner's alone, unless it was shared
/// with a group on purpose. A full or failing disk throws an Error of `failed`, and all else one of `bad_input`.
FileHandle claim_private_file(const std::string& path, const FileHandle& predecessor);
/// Puts a copy with the same permissions at that path, in one step. False if it cannot.
bool save_copy(const FileHandle& file, const std::string& path);
/// Whether a writer has it, on this machine or on another that shares the file's locks.
bool is_claimed(const std::string& path);

}  // namespace gpufacts
