#include "history/history_file.hpp"

#include "base/format.hpp"
#include "history/schema.hpp"
#include "history/sqlite_header.hpp"
#include "os/file_system.hpp"
#include "os/files.hpp"
#include "os/permissions.hpp"
#include "os/private_file.hpp"

namespace gpufacts::history {
namespace {

constexpr int log_size_to_shrink_to = 256 << 10;

std::string header_of(const std::string& path) {
  return is_database(path) ? read_file(path, sqlite_header::size).value_or("") : "";
}

// For a copy of a file in use, SQLite would make the side files that it lacks, and fail where it may not.
Database::Access access_for_reading(const std::string& path, const std::string& header) {
  if (header[sqlite_header::write_mode_at] != sqlite_header::write_ahead_mode) return Database::Access::read;
  if (!file_size(log_path(path))) return Database::Access::read_copy;
  const bool can_share_index = file_size(log_index_path(path)) && !network_file_system(path);
  return can_share_index ? Database::Access::read : Database::Access::read_copy_with_log;
}

std::int64_t bytes_of(Database& database, std::string_view pages_sql) {
  return database.integer(pages_sql).value_or(0) * database.integer("PRAGMA page_size").value_or(0);
}

}  // namespace

std::int64_t number_in(const std::string& page, std::size_t place) {
  std::int64_t number = 0;
  for (const char byte : page.substr(place, 4)) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

std::string path_of_the_units_history() { return system_path("/var/lib/gpufacts/history.db"); }

std::int64_t version_of(Database& database) { return database.integer("PRAGMA user_version").value_or(0); }

// SQLite puts them beside the file that a link leads to.
std::string log_path(const std::string& path) { return link_target(path) + "-wal"; }
std::string log_index_path(const std::string& path) { return link_target(path) + "-shm"; }

std::int64_t log_size(const std::string& path) {
  return static_cast<std::int64_t>(file_size(log_path(path)).value_or(0));
}

std::int64_t bytes_in_file(Database& database) { return bytes_of(database, "PRAGMA page_count"); }

std::int64_t bytes_in_use(Database& database) {
  return bytes_in_file(database) - bytes_of(database, "PRAGMA freelist_count");
}

// The header is read here first, since merely opening another program's database can change it.
Database open_for_reading(const std::string& path, const std::string& error_prefix) {
  const auto refusal = [&](const std::string& why) { return Error(ErrorCode::bad_input, error_prefix + why); };
  const auto refuse_if_newer = [&](std::int64_t version) {
    if (version <= format_version) return;
    throw refusal(
        formatted("the history has format version {}, but this gpufacts reads only up to {}: upgrade gpufacts", version,
                  format_version));
  };
  if (!is_regular_file(path) && (path == "-" || file_size(path))) throw refusal("a history must be a regular file");
  if (const int error = why_unopenable(path)) throw refusal(error_text(error));
  const std::string header = header_of(path);
  if (header.empty()) throw refusal("it is not a history file; `gpufacts serve --history FILE` records one");
  if (header.size() < sqlite_header::size) throw refusal("the file was cut short");
  if (number_in(header, sqlite_header::application_id_at) != application_id)
    throw refusal("it is another program's SQLite database, not a gpufacts history");
  refuse_if_newer(number_in(header, sqlite_header::user_version_at));
  if (const auto shared = network_file_system(path); shared && is_claimed(path)) {
    throw refusal(
        formatted("it is being recorded into, and cannot be read safely over {} meanwhile; read it on the "
                  "recorder's local disk, or stop the recorder",
                  *shared));
  }

  Database database(path, access_for_reading(path, header), error_prefix);
  refuse_if_newer(version_of(database));
  return database;
}

void refuse_network_file_system(const std::string& path) {
  const std::optional<std::string> shared = network_file_system(path);
  if (!shared) return;
  throw Error(
      ErrorCode::bad_input,
      formatted("it is on a network file system ({}), where a reader on another machine could damage it, because "
                "SQLite's write-ahead log needs shared memory; choose a local disk, such as /var/tmp",
                *shared));
}

// With the journal in memory, each step up to the log is one write of one page, which no signal can tear.
Database open_for_writing(const std::string& path) {
  const bool is_empty = file_size(path) == 0;
  if (!is_empty) open_for_reading(path, "");
  for (const std::string& side_file : {log_path(path), log_index_path(path)}) prepare_side_file(side_file);
  Database database(path, Database::Access::write);
  if (is_empty || header_of(path).at(sqlite_header::write_mode_at) != sqlite_header::write_ahead_mode)
    database.run("PRAGMA journal_mode = MEMORY");
  if (is_empty) {
    database.run_script(
        formatted("BEGIN; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA application_id = {}; COMMIT", application_id));
  }
  // FULL flushes each commit. NORMAL would leave that to checkpoints, which a reader can hold up.
  database.run_script(
      formatted("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST; "
                "PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = {}",
                log_size_to_shrink_to));
  if (const std::int64_t version = version_of(database); version < format_version) {
    database.run_script(formatted("BEGIN IMMEDIATE; {} PRAGMA user_version = {}; COMMIT", schema_changes_after(version),
                                  format_version));
  }
  return database;
}

}  // namespace gpufacts::history
