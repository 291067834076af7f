#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "os/file_handle.hpp"

// What a program that keeps a file for months must ask of its file system.
namespace gpufacts {

/// The error number for a disk that has room, but not for this user.
extern const int over_quota;

/// Its name, such as "NFS", if other machines share the file system that holds this path, or that would hold it.
std::optional<std::string> network_file_system(const std::string& path);
/// What this user may still write on the file's disk. Nothing where the file system states no size.
std::optional<std::int64_t> free_bytes_beside(const FileHandle& file);

std::int64_t size_of(const FileHandle& file);
/// Fewer bytes at its end.
std::string read_at(const FileHandle& file, std::int64_t offset, std::size_t count);
/// Where the file is by now. Nothing if it was removed.
std::optional<std::string> current_path_of(const FileHandle& file);
/// Whether the path still leads to this file.
bool is_at(const FileHandle& file, const std::string& path);
/// It is not open if that fails.
FileHandle open_to_read(const std::string& path);
/// Makes sure that these bytes can be written, and leaves the file's size as it is. False if the disk has no room.
bool reserve(const FileHandle& file, std::int64_t offset, std::int64_t length);
/// The error number with which giving an empty file this size fails, or 0.
int why_unallocatable(const FileHandle& file, std::int64_t size);
/// The lock of a file's only writer, which lasts until the handle closes. False only if another handle has it.
bool try_to_lock(const FileHandle& file);
bool is_locked(const FileHandle& file);
bool has_holes(const FileHandle& file);
/// Gives these bytes back to the disk. They then read as zeros, and the file keeps its size. False if that cannot be.
bool punch_hole(const FileHandle& file, std::int64_t offset, std::int64_t length);

}  // namespace gpufacts
