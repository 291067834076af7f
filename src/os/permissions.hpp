#pragma once

#include <string>

#include "os/file_handle.hpp"

// Keeps what is made from a file as private as that file.
namespace gpufacts {

/// From now on, no output file of this process lets in anyone whom this file, or a folder above it, keeps out. Like the
/// umask, it holds for the process: call it before any thread starts.
void keep_outputs_as_private_as(const std::string& path);

/// The same for anyone but the owner.
void keep_outputs_private();

/// Where outputs are kept private it is only the owner, since a new file's group is not known yet.
Audience audience_of_a_new_output();

// These stay within that limit. False, with errno, where the mode cannot be changed.
void give_usual_permissions(const FileHandle& new_output);
bool take_permissions_of(const std::string& path, const FileHandle& output);
/// Whether the draft could be made to differ from that file only in its contents.
bool imitate(const std::string& path, const FileHandle& draft);
/// Call it before each write. What is no regular file stays as it is.
bool narrow_permissions(const FileHandle& output);

/// Gives a file the group and the permissions of another, as far as that lets in nobody else. It opens neither.
void copy_permissions(const std::string& from, const std::string& to);
/// The same for a file that takes another's place, and so its owner too.
void inherit_permissions(const FileHandle& from, const FileHandle& to);
/// Makes a file its owner's alone, unless it has a mode for a group that the umask cannot have given it.
void make_private_unless_shared(const FileHandle& file);
/// Call it before SQLite makes a side file of a database. Windows would give that file its folder's access list.
void prepare_side_file(const std::string& path);

}  // namespace gpufacts
