#include "history/live_file.hpp"

#include "base/format.hpp"
#include "history/history_file.hpp"
#include "history/log_frames.hpp"
#include "os/file_system.hpp"
#include "os/files.hpp"
#include "os/permissions.hpp"
#include "os/private_file.hpp"
#include "os/threads.hpp"

namespace gpufacts::history {
namespace {

/// A file that has not grown for so long is taken to be complete.
constexpr std::chrono::milliseconds longest_pause_in_a_copy{500};

FileHandle claim_history(const std::string& path, const FileHandle& predecessor) {
  refuse_network_file_system(path);
  return claim_private_file(path, predecessor);
}

// `cp` begins with a truncation, so a file cannot be judged while it grows.
bool becomes_a_whole_database(const std::string& path) {
  for (std::optional<std::size_t> before; std::exchange(before, file_size(path)) != file_size(path);)
    pause_for(longest_pause_in_a_copy);
  try {
    return is_database(path) && Database(path, Database::Access::read_copy)
                                        .integer("SELECT quick_check = 'ok' FROM pragma_quick_check(1)") == 1;
  } catch (const Error&) {
    return false;
  }
}

std::string unused_name(const std::string& wanted) {
  std::string name = wanted;
  for (int number = 2; file_size(name) || file_size(log_path(name)); ++number)
    name = formatted("{}.{}", wanted, number);
  return name;
}

}  // namespace

LiveFile::LiveFile(std::string path)
    : given_path_(std::move(path)), file_(claim_history(given_path_, FileHandle())), path_(link_target(given_path_)) {
  note_files();
}

void LiveFile::note_files() {
  log_ = open_to_read(log_path(path_));
  watch_.note(file_);
}

Database& LiveFile::database() {
  if (database_) return *database_;
  try {
    database_.emplace(open_for_writing(path_));
  } catch (const Error&) {
    note_files();
    throw;
  }
  note_files();
  share_permissions();
  return *database_;
}

void LiveFile::roll_back() {
  if (database_ && !database_->roll_back()) disconnect();
}

std::int64_t LiveFile::log_size() const { return history::log_size(path_); }

// SQLite gives a side file the history's mode only when it makes one, and not its group.
void LiveFile::share_permissions() const {
  for (const std::string& side_file : {log_path(path_), log_index_path(path_)}) copy_permissions(path_, side_file);
}

// A checkpoint that stops halfway leaves a file that is damaged without its log.
void LiveFile::reserve_room_for_the_log() {
  const std::int64_t size = size_of(file_);
  const std::int64_t wanted = bytes_in_file(database());
  if (wanted > size && !reserve(file_, size, wanted - size)) throw DiskFull();
  if (!has_holes(file_)) return;
  const std::int64_t page_size = database().integer("PRAGMA page_size").value_or(0);
  for (const LogFrame& frame : frames_in(log_)) {
    const std::int64_t end = frame.page * page_size;
    if (frame.page > 0 && end <= std::min(size, wanted) && !reserve(file_, end - page_size, page_size))
      throw DiskFull();
  }
}

bool LiveFile::checkpoint(std::string_view mode) {
  if (watch_.has_changed(file_, log_)) throw Error(ErrorCode::failed, "another program has changed the file");
  reserve_room_for_the_log();
  bool is_complete = false;
  try {
    database().for_each_row(formatted("PRAGMA wal_checkpoint({})", mode), {}, [&](const Row& row) {
      // The columns tell whether it was held up, how many frames the log has, and how many of them are copied.
      is_complete = row.integer(0) == 0 && row.integer(1) == row.integer(2);
      copied_generation_ = generation_of(log_);
      copied_frames_ = row.integer(2).value_or(0);
    });
  } catch (const Error&) {
    watch_.note(file_);
    throw;
  }
  watch_.note(file_);
  return is_complete;
}

void LiveFile::close_log() {
  try {
    if (copy_log()) database().run_script("PRAGMA busy_timeout = 0; PRAGMA journal_mode = MEMORY");
  } catch (const Error&) {
    // The file is whole with its log too.
  }
  disconnect();
}

bool LiveFile::has_writes_only_in_the_log() const {
  return std::ssize(frames_in(log_)) > (generation_of(log_) == copied_generation_ ? std::max(copied_frames_, {}) : 0);
}

bool LiveFile::move_log_to(const std::string& path) const {
  if (is_at(log_, path)) return true;
  if (!is_at(log_, log_path(path_))) return save_copy(log_, path);
  return rename_file(log_path(path_), path);
}

// The file is sound, so it only needs its log beside it.
FileLoss LiveFile::follow_file_to(const std::string& path) const {
  return {.kind = path == path_ ? FileLoss::Kind::side_files : FileLoss::Kind::moved,
          .has_cost_writes = has_writes_only_in_the_log() && !move_log_to(log_path(path))};
}

// The old contents may live on in a copy, which the log completes. What follows gets a new inode, since an idle SQL
// client keeps its lock on the old one.
FileLoss LiveFile::put_remains_away(bool has_changed) const {
  using Kind = FileLoss::Kind;
  FileLoss loss{.kind = Kind::moved, .has_cost_writes = has_writes_only_in_the_log()};
  if (has_changed && is_at(file_, path_))
    loss.kind = becomes_a_whole_database(path_) ? Kind::replaced : Kind::truncated;
  const std::string name = unused_name(path_ + (loss.kind == Kind::truncated ? ".truncated" : ".old"));
  if (loss.has_cost_writes && move_log_to(log_path(name))) loss.kept_log = log_path(name);
  // Where one of these fails, recording goes on in the same inode.
  if (loss.kind == Kind::replaced) save_copy(file_, path_);
  if (loss.kind == Kind::truncated) size_of(file_) > 0 ? rename_file(path_, name) : remove_file(path_);
  return loss;
}

std::optional<FileLoss> LiveFile::leave_if_lost(const std::function<void()>& finish) {
  // SQLite would delete a log that it finds beside an empty file.
  const bool has_changed = watch_.has_changed(file_, log_) || (size_of(file_) == 0 && log_.is_open());
  const bool is_in_place = is_at(file_, path_);
  // An index that was truncated is memory that must not be touched any more.
  const bool has_side_files = is_at(log_, log_path(path_)) && file_size(log_index_path(path_)).value_or(0) > 0;
  if (!has_changed && is_in_place && (has_side_files || !database_)) return std::nullopt;

  const std::optional<std::string> now_at = is_in_place ? path_ : current_path_of(file_);
  const bool is_sound = now_at && !has_changed;
  try {
    if (is_sound && has_side_files && database_) finish();
  } catch (const Error&) {
    // The file is whole with its log too.
  }
  disconnect();
  const FileLoss loss = is_sound ? follow_file_to(*now_at) : put_remains_away(has_changed);
  if (loss.kind != FileLoss::Kind::side_files && is_at(log_, log_path(path_))) remove_file(log_path(path_));
  remove_file(log_index_path(path_));
  return loss;
}

std::optional<FileLoss> LiveFile::renew_if_lost(const std::function<void()>& finish) {
  if (!loss_) loss_ = leave_if_lost(finish);
  if (!loss_) return std::nullopt;
  if (!is_at(file_, given_path_)) file_ = claim_history(given_path_, file_);
  path_ = link_target(given_path_);
  watch_ = {};
  note_files();
  return std::exchange(loss_, {});
}

}  // namespace gpufacts::history
