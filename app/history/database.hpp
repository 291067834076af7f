#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <gpufacts/error.hpp>

struct sqlite3;
struct sqlite3_stmt;

// The one place that calls SQLite. Every failure throws an Error that names its cause.
namespace gpufacts::history {

/// For a file that is ours, but not as we left it.
struct Damaged : Error {
  explicit Damaged(const std::string& message) : Error(ErrorCode::bad_input, message) {}
};

struct DiskFull : Error {
  explicit DiskFull(const std::string& prefix = {}) : Error(ErrorCode::failed, prefix + "the disk is full") {}
};

using Cell = std::variant<std::monostate, std::int64_t, double, std::string>;
using Cells = std::vector<Cell>;

template <class T>
Cell cell_or_null(const std::optional<T>& value) {
  return value ? Cell(*value) : Cell();
}

/// One row of an answer. Each getter gives nothing for NULL, and converts what has another type.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  [[nodiscard]] std::optional<std::int64_t> integer(int column) const;
  [[nodiscard]] std::optional<double> number(int column) const;
  /// As valid UTF-8.
  [[nodiscard]] std::optional<std::string> text(int column) const;
  [[nodiscard]] std::string text_or_empty(int column) const;

 private:
  sqlite3_stmt* statement_;
};

class Database {
 public:
  enum class Access {
    write,
    read,
    /// These two take no lock and make no side file, so nobody may be writing.
    read_copy,
    read_copy_with_log,
  };
  /// The file must exist. The prefix opens each error's message.
  Database(const std::string& path, Access access, std::string error_prefix = {});

  /// Several statements, without values.
  void run_script(const std::string& sql);
  void run(std::string_view sql, const Cells& values = {});
  void for_each_row(std::string_view sql, const Cells& values, const std::function<void(const Row&)>& visit);
  /// The first column of the last row.
  std::optional<std::int64_t> integer(std::string_view sql, const Cells& values = {});
  /// Writes what the open transaction has changed into the log, without ending it.
  void spill();
  /// Ends the open transaction, if there is one. False if that fails.
  bool roll_back();
  [[noreturn]] void refuse_as_damaged() const;

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };
  sqlite3_stmt* prepared(std::string_view sql);
  void check(int result) const;

  std::string error_prefix_;
  std::unique_ptr<sqlite3, Close> connection_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Close>, std::less<>> statements_;
};

}  // namespace gpufacts::history
