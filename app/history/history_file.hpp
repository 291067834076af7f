#pragma once

#include "history/database.hpp"

// Tells our files from others, and opens them without harm to one that is refused.
namespace gpufacts::history {

/// "GPUF", in SQLite's header.
inline constexpr std::int64_t application_id = 0x47505546;
inline constexpr std::int64_t format_version = 1;

/// Throws a bad_input Error for what is no history, or one of a newer version. The prefix opens each error's message.
/// A file whose recorder ended before it had made the tables has the version 0.
Database open_for_reading(const std::string& path, const std::string& error_prefix);
std::int64_t version_of(Database& database);

/// Makes the tables in a file that is empty.
Database open_for_writing(const std::string& path);
/// Leaves one plain file, unless a reader has it open.
void close_log(Database& database);
/// Of the write-ahead log beside it.
std::int64_t log_size(const std::string& path);

}  // namespace gpufacts::history
