#pragma once

#include "history/database.hpp"

// Tells our files from others, and opens them without harm to one that is refused.
namespace gpufacts::history {

/// "GPUF", in SQLite's header.
inline constexpr std::int64_t application_id = 0x47505546;
inline constexpr std::int64_t format_version = 2;

/// Where the systemd unit records, if it is told to.
std::string path_of_the_units_history();

/// Throws a bad_input Error for what is no history, or one of a newer version. The prefix opens each error's message.
/// A file whose recorder ended before it had made the tables has the version 0.
Database open_for_reading(const std::string& path, const std::string& error_prefix);
std::int64_t version_of(Database& database);
/// One of four bytes, as SQLite stores it.
std::int64_t number_in(const std::string& page, std::size_t place);

/// Throws a bad_input Error where a history cannot be recorded, because other machines share the file system.
void refuse_network_file_system(const std::string& path);
/// Makes the tables in a file that is empty, and brings those of an earlier version up to date.
Database open_for_writing(const std::string& path);

/// SQLite's write-ahead log, and that log's index.
std::string log_path(const std::string& path);
std::string log_index_path(const std::string& path);
std::int64_t log_size(const std::string& path);

/// As it will be once the log is copied into it.
std::int64_t bytes_in_file(Database& database);
/// The same without its free pages.
std::int64_t bytes_in_use(Database& database);

}  // namespace gpufacts::history
