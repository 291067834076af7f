#include "os/output_file.hpp"

#include <cerrno>
#include <random>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/file_system.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "os/permissions.hpp"
#include "os/streams.hpp"
#include "os/threads.hpp"

namespace gpufacts {
namespace {

/// A disk that cannot take one block is full.
constexpr std::int64_t trial_bytes = 4096;

[[noreturn]] void cannot_write(std::string_view path, ErrorCode code, int error_number = errno) {
  throw Error(code, formatted("cannot write {}: {}", path.empty() ? "\"\"" : path, error_text(error_number)));
}

// It stays open, since a reader takes a close for the end.
FileHandle open_fifo(const std::string& path, Deadline for_a_reader) {
  for (;; pause_for(std::chrono::milliseconds(10))) {
    FileHandle fifo = open_file(path, Opening::write_fifo);
    if (fifo.is_open() || errno != ENXIO) return fifo;
    if (Deadline::clock::now() >= for_a_reader) {
      throw Error(ErrorCode::bad_input, formatted("cannot write {}: it is a FIFO that nothing reads", path));
    }
  }
}

/// A new file beside its target, which it replaces only when it is complete. Hosts that share the folder share PIDs.
class Draft {
 public:
  explicit Draft(const std::string& target)
      : path_(formatted("{}.gpufacts-{}-{:x}.part", folder_of(target), own_pid(), std::random_device()())),
        file_(open_file(path_, Opening::create, audience_of_a_new_output())) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (file_.is_open()) remove_file(path_);
  }

  [[nodiscard]] const FileHandle& file() const { return file_; }
  [[nodiscard]] bool replace(const std::string& target) const {
    return flush_to_disk(file_) && rename_file(path_, target);
  }

 private:
  std::string path_;
  FileHandle file_;
};

void keep_private(const FileHandle& file, std::string_view path) {
  if (narrow_permissions(file)) return;
  throw Error(ErrorCode::failed,
              formatted("cannot write {}: it is not as private as the history, and cannot be made so ({})", path,
                        error_text(errno)));
}

void overwrite(const std::string& path, std::string_view contents) {
  const FileHandle file = open_file(path, Opening::write);
  if (!file.is_open()) cannot_write(path, ErrorCode::failed);
  keep_private(file, path);
  // The space is claimed first, so that a full disk leaves the old contents whole.
  const std::int64_t size = std::ssize(contents);
  if (size > 0 && !reserve(file, 0, size))
    cannot_write(path, ErrorCode::failed, errno == over_quota ? over_quota : ENOSPC);
  write_all(file, contents, path);
  if (!truncate_file(file, size) || !flush_to_disk(file)) cannot_write(path, ErrorCode::failed);
}

}  // namespace

bool write_output(const FileHandle& stream, std::string_view text, std::string_view name) {
  if (!text.empty()) keep_private(stream, name);
  return write_all(stream, text, name);
}

OutputFile::OutputFile(std::string path, Deadline for_a_reader) : path_(std::move(path)) {
  if (std::optional<FileHandle> own = open_own_output(path_)) {
    stream_ = std::move(*own);
  } else if (const auto existing = status_of(path_); existing && existing->kind == FileStatus::Kind::fifo) {
    stream_ = open_fifo(path_, for_a_reader);
  } else if (existing && existing->kind != FileStatus::Kind::regular) {
    stream_ = open_file(path_, Opening::write_device);
  } else {
    if (path_.empty() || (!existing && errno != ENOENT)) cannot_write(path_, ErrorCode::bad_input);
    target_ = link_target(path_);
    check_file();
    return;
  }
  if (!stream_.is_open()) cannot_write(name(), ErrorCode::bad_input);
}

std::string_view OutputFile::name() const { return path_ == "-" ? std::string_view("standard output") : path_; }

void OutputFile::check_file() const {
  if (is_database(target_))
    throw Error(ErrorCode::bad_input, "cannot write " + path_ + ": it is a history or another database");
  if (status_of(target_)) {
    // Its folder says nothing of a file that is mounted on its own.
    const FileHandle file = open_file(target_, Opening::write);
    if (!file.is_open()) cannot_write(path_, ErrorCode::bad_input);
    if (free_bytes_beside(file) == 0) cannot_write(path_, ErrorCode::bad_input, ENOSPC);
    return;
  }
  const Draft trial(target_);
  if (!trial.file().is_open()) cannot_write(path_, ErrorCode::bad_input);
  if (const int failure = why_unallocatable(trial.file(), trial_bytes); failure != 0) {
    cannot_write(path_, ErrorCode::bad_input, failure);
  }
}

bool OutputFile::collides_with(const OutputFile& other) const {
  // Devices and our own streams take one output after another.
  const auto takes_turns = [](const OutputFile& file) {
    return file.stream_.is_open() && (file.path_ == "-" || file.path_.starts_with("/dev/"));
  };
  if (takes_turns(*this) && takes_turns(other) && (path_ != "-" || other.path_ != "-")) return false;
  if (path_ == other.path_ || (!target_.empty() && target_ == other.target_)) return true;
  const auto identity = [](const OutputFile& file) {
    const auto status = file.stream_.is_open() ? status_of(file.stream_) : status_of(file.target_);
    return status ? std::optional(status->identity) : std::nullopt;
  };
  return identity(*this) && identity(*this) == identity(other);
}

void OutputFile::make_way_for_other_tasks() {
  if (!stream_.is_open()) shared_name_.emplace(target_);
}

void OutputFile::write_file(const std::string& target, std::string_view contents) const {
  const auto existing = status_of(target);
  {
    const Draft draft(target);
    if (draft.file().is_open() && (!existing || imitate(target, draft.file()))) {
      if (!existing) give_usual_permissions(draft.file());
      write_all(draft.file(), contents, path_);
      if (draft.replace(target)) return;
    }
    if (!existing) cannot_write(path_, ErrorCode::failed);
  }
  // It has other links or another owner, or it is a mount point, or its folder is not ours to write.
  overwrite(target, contents);
}

bool OutputFile::write(std::string_view contents) const {
  if (stream_.is_open()) return write_output(stream_, contents, name());
  std::optional<SharedName::Claim> claim;
  if (shared_name_ && !has_the_name_ && beside_.empty() && !claim.emplace(*shared_name_).is_granted()) {
    claim.reset();
    beside_ = create_beside(path_).value_or("");
    if (beside_.empty()) cannot_write(formatted("beside {}, which is another task's", path_), ErrorCode::failed);
  }
  write_file(beside_.empty() ? target_ : beside_, contents);
  has_the_name_ = shared_name_ && beside_.empty();
  if (has_the_name_) SharedName::sign(target_);
  return true;
}

bool OutputFile::append(std::string_view text) {
  if (!stream_.is_open()) {
    const bool is_new = !status_of(target_);
    FileHandle log = open_file(target_, Opening::write_or_create, audience_of_a_new_output());
    if (!log.is_open()) cannot_write(path_, ErrorCode::failed);
    is_new ? give_usual_permissions(log) : keep_private(log, path_);
    if (!truncate_file(log, 0)) cannot_write(path_, ErrorCode::failed);
    stream_ = std::move(log);
  }
  return write_output(stream_, text, name());
}

std::optional<std::string> save_elsewhere(std::string_view intended_path, std::string_view contents) {
  constexpr std::size_t longest_name = 100;
  const std::string name = intended_path == "-" ? "output" : file_name_of(std::string(intended_path));
  const std::string end_of_name = name.substr(name.size() - std::min(name.size(), longest_name));
  for (const std::string& folder : spare_folders()) {
    if (folder.empty()) continue;
    std::string path =
        formatted("{}{}gpufacts-{:08x}-{}", folder, path_separators.front(), std::random_device()(), end_of_name);
    const FileHandle file = open_file(path, Opening::create, Audience::owner_only);
    if (!file.is_open()) continue;
    try {
      write_all(file, contents, path);
      if (flush_to_disk(file)) return path;
    } catch (const Error&) {
      // This disk may be the full one.
    }
    remove_file(path);
  }
  return std::nullopt;
}

}  // namespace gpufacts
