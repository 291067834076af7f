#pragma once

#include "history/change_watch.hpp"
#include "history/database.hpp"

namespace gpufacts::history {

/// What another program has done to a history that is being recorded into.
struct FileLoss {
  enum class Kind { truncated, replaced, moved, side_files };
  Kind kind;
  /// Whether the log held writes that neither are in the file nor could follow it.
  bool has_cost_writes = false;
  /// Where that log is kept, if it could be.
  std::string kept_log{};
};

/// A history's file and log, as their only writer holds them. It goes on watching them while writing fails, and every
/// checkpoint goes through it.
class LiveFile {
 public:
  /// Makes the file if there is none, and does not read it yet.
  explicit LiveFile(std::string path);

  /// Call it before each write. After a loss it has put away what is left, and holds the file that now has the path.
  /// `finish` gets to end a file that was only renamed.
  std::optional<FileLoss> renew_if_lost(const std::function<void()>& finish);

  /// Connects if need be.
  Database& database();
  void disconnect() { database_.reset(); }
  /// Ends any transaction that a failure has left open.
  void roll_back();
  [[nodiscard]] const FileHandle& handle() const { return file_; }
  [[nodiscard]] std::int64_t log_size() const;
  void share_permissions() const;

  // A full disk makes these throw before they touch the file.
  /// Copies the log into the file. False if a reader keeps a part of it out.
  bool copy_log() { return checkpoint("PASSIVE"); }
  /// The same, but it waits a moment for readers, and cuts the log to nothing.
  bool empty_log() { return checkpoint("TRUNCATE"); }
  /// Leaves one plain file, unless a reader has it open or the disk is full.
  void close_log();

 private:
  void note_files();
  void reserve_room_for_the_log();
  bool checkpoint(std::string_view mode);
  [[nodiscard]] bool has_writes_only_in_the_log() const;
  [[nodiscard]] bool move_log_to(const std::string& path) const;
  std::optional<FileLoss> leave_if_lost(const std::function<void()>& finish);
  [[nodiscard]] FileLoss follow_file_to(const std::string& path) const;
  [[nodiscard]] FileLoss put_remains_away(bool has_changed) const;

  std::string given_path_;
  FileHandle file_;   // outlives the database, since closing any descriptor of a file ends SQLite's locks on it
  std::string path_;  // behind all symbolic links
  FileHandle log_;
  std::optional<Database> database_;
  ChangeWatch watch_;
  std::string copied_generation_;
  std::int64_t copied_frames_ = 0;
  std::optional<FileLoss> loss_;  // until the next file is claimed
};

}  // namespace gpufacts::history
