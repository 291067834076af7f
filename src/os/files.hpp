#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gpufacts/reading.hpp>

// Reads of sysfs and procfs, where any file may be absent or forbidden.
namespace gpufacts {

/// Any of these ends a folder's name.
extern const std::string_view path_separators;
/// What stands before /sys and /proc. On a system without them, it can be no folder's name.
extern const std::string_view root_of_system_files;

/// A path in /sys, /proc, /dev or /var, under GPUFACTS_SYSROOT if that is set.
std::string system_path(std::string_view path);

Reading<std::string> read_file(const std::string& path, std::size_t most_bytes = 65536);
/// The file's text without white space at its ends.
Reading<std::string> read_line(const std::string& path);
Reading<std::string> read_link(const std::string& path);
/// The names in a directory, sorted.
Reading<std::vector<std::string>> list_directory(const std::string& path);
bool is_regular_file(const std::string& path);
inline constexpr std::string_view sqlite_signature = "SQLite format 3";
/// Whether it is a regular file that starts as any SQLite database does.
bool is_database(const std::string& path);
std::optional<std::size_t> file_size(const std::string& path);
/// The error number with which opening it for reading fails, or 0.
int why_unopenable(const std::string& path);
std::optional<double> seconds_since_boot();
/// The kernel makes a new one at each boot.
Reading<std::string> boot_id();
std::string resolved_path(const std::string& path);
/// The same, but it also follows a link to a file that is not there yet.
std::string link_target(std::string path);
/// With its last slash; empty for a bare name.
std::string folder_of(const std::string& path);
std::string file_name_of(const std::string& path);
/// The same file, by a path that cannot be taken for a bare word.
std::string anchored_path(const std::string& path);
/// Where a file may go whose own place has failed, the best first. Some may be empty.
std::vector<std::string> spare_folders();
Missing missing_for_error(int error_number);
std::string error_text(int error_number);
std::string random_name_beside(const std::string& path);

}  // namespace gpufacts
