#pragma once

#include <string>

#include "os/descriptor.hpp"

// Keeps what is made from a file as private as that file.
namespace gpufacts {

/// From now on, no output file of this process lets in anyone whom this file, or a folder above it, keeps out. Like the
/// umask, it holds for the process: call it before any thread starts.
void keep_outputs_as_private_as(const std::string& path);

/// The same for anyone but the owner.
void keep_outputs_private();

/// For `open`. Where outputs are kept private it is only the owner's, since the file's group is not known yet.
unsigned mode_for_a_new_output();

// These stay within that limit. False, with errno, where the mode cannot be changed.
void give_usual_permissions(const Descriptor& new_output);
bool set_permissions(const Descriptor& output, unsigned mode);
/// Call it before each write. What is no regular file stays as it is.
bool narrow_permissions(int output);

/// Gives a file the group and the permissions of another, as far as that lets in nobody else. It opens neither.
void copy_permissions(const std::string& from, const std::string& to);
/// The same for a file that takes another's place, and so its owner too.
void inherit_permissions(const Descriptor& from, const Descriptor& to);
/// Makes a file its owner's alone, unless it has a mode for a group that the umask cannot have given it.
void make_private_unless_shared(const Descriptor& file);

}  // namespace gpufacts
