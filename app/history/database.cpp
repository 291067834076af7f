#include "history/database.hpp"

#include <sqlite3.h>

#include <cerrno>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/file_system.hpp"
#include "os/files.hpp"

namespace gpufacts::history {
namespace {

constexpr int milliseconds_to_wait_for_a_lock = 1000;

// Every byte is escaped, so that no name can be taken for an option or for ":memory:".
std::string uri_of(const std::string& path, Database::Access access) {
  std::string uri = "file:";
  for (const char byte : anchored_path(path)) uri += formatted("%{:02X}", static_cast<unsigned char>(byte));
  if (access == Database::Access::read_copy) return uri + "?immutable=1";
  return access == Database::Access::read_copy_with_log
             ? formatted("{}?vfs={}-none", uri, sqlite3_vfs_find(nullptr)->zName)
             : uri;
}

int bind_cell(sqlite3_stmt* statement, int place, const Cell& cell) {
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) return sqlite3_bind_int64(statement, place, *integer);
  if (const auto* real = std::get_if<double>(&cell)) return sqlite3_bind_double(statement, place, *real);
  if (const auto* text = std::get_if<std::string>(&cell))
    return sqlite3_bind_text64(statement, place, text->data(), text->size(), SQLITE_STATIC, SQLITE_UTF8);
  return sqlite3_bind_null(statement, place);
}

}  // namespace

std::optional<std::int64_t> Row::integer(int column) const {
  if (sqlite3_column_type(statement_, column) == SQLITE_NULL) return std::nullopt;
  return sqlite3_column_int64(statement_, column);
}

std::optional<double> Row::number(int column) const {
  if (sqlite3_column_type(statement_, column) == SQLITE_NULL) return std::nullopt;
  const double value = sqlite3_column_double(statement_, column);
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

std::optional<std::string> Row::text(int column) const {
  return sqlite3_column_type(statement_, column) != SQLITE_NULL ? std::optional(text_or_empty(column)) : std::nullopt;
}

std::string Row::text_or_empty(int column) const {
  const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
  if (bytes == nullptr) return {};
  return valid_utf8({bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))});
}

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(const std::string& path, Access access, std::string error_prefix)
    : error_prefix_(std::move(error_prefix)) {
  const int flags = access == Access::write ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
  sqlite3* connection = nullptr;
  const int result = sqlite3_open_v2(uri_of(path, access).c_str(), &connection,
                                     flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  check(result);
  sqlite3_busy_timeout(connection, milliseconds_to_wait_for_a_lock);
  // Otherwise a column that is missing would be read as its own name.
  sqlite3_db_config(connection, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  // The side files then stay while a recorder has trouble, and show readers that the file is in use.
  sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  if (access == Access::read_copy_with_log) run("PRAGMA locking_mode = EXCLUSIVE");
}

void Database::refuse_as_damaged() const { throw Damaged(error_prefix_ + "the file is damaged or was cut short"); }

void Database::check(int result) const {
  if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return;
  const auto failure = [&](const std::string& cause) { return Error(ErrorCode::failed, error_prefix_ + cause); };
  const std::string message = sqlite3_errmsg(connection_.get());
  const int system_error = sqlite3_system_errno(connection_.get());
  const bool has_no_room = result == SQLITE_IOERR && (system_error == ENOSPC || system_error == over_quota);
  switch (has_no_room ? SQLITE_FULL : result) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB: refuse_as_damaged();
    // Our statements are fixed, so the tables are not the ones that we made.
    case SQLITE_ERROR: throw Damaged(formatted("{}its tables were changed ({})", error_prefix_, message));
    case SQLITE_FULL: throw DiskFull(error_prefix_);
    case SQLITE_BUSY: throw failure("another program has locked the file");
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
      throw failure(system_error != 0 ? formatted("{} ({})", message, error_text(system_error)) : message);
    default: throw failure(message);
  }
}

sqlite3_stmt* Database::prepared(std::string_view sql) {
  if (const auto known = statements_.find(sql); known != statements_.end()) return known->second.get();
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v3(connection_.get(), sql.data(), static_cast<int>(sql.size()), SQLITE_PREPARE_PERSISTENT,
                           &statement, nullptr));
  statements_[std::string(sql)].reset(statement);
  return statement;
}

void Database::run_script(const std::string& sql) {
  check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::for_each_row(std::string_view sql, const Cells& values, const std::function<void(const Row&)>& visit) {
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> statement(prepared(sql), sqlite3_reset);
  int place = 0;
  for (const Cell& value : values) check(bind_cell(statement.get(), ++place, value));
  int result = SQLITE_OK;
  while ((result = sqlite3_step(statement.get())) == SQLITE_ROW) visit(Row(statement.get()));
  check(result);
}

void Database::run(std::string_view sql, const Cells& values) {
  for_each_row(sql, values, [](const Row&) {});
}

std::optional<std::int64_t> Database::integer(std::string_view sql, const Cells& values) {
  std::optional<std::int64_t> found;
  for_each_row(sql, values, [&](const Row& row) { found = row.integer(0); });
  return found;
}

void Database::spill() { check(sqlite3_db_cacheflush(connection_.get())); }

bool Database::roll_back() {
  return sqlite3_get_autocommit(connection_.get()) != 0 ||
         sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr) == SQLITE_OK;
}

}  // namespace gpufacts::history
