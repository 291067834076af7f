#include "os/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/file_system.hpp"
#include "os/files.hpp"
#include "os/permissions.hpp"
#include "os/streams.hpp"

namespace gpufacts {
namespace {

/// A disk that cannot take one block is full.
constexpr off_t trial_bytes = 4096;

[[noreturn]] void cannot_write(std::string_view path, ErrorCode code, int error_number = errno) {
  throw Error(code, formatted("cannot write {}: {}", path.empty() ? "\"\"" : path, error_text(error_number)));
}

std::optional<struct stat> status_of(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

std::optional<int> own_stream_named(std::string_view path) {
  if (path == "-" || path == "/dev/stdout") return standard_output;
  if (path == "/dev/stderr") return standard_error;
  constexpr std::string_view numbered = "/dev/fd/";
  const auto number = path.starts_with(numbered) ? parse_integer(path.substr(numbered.size())) : std::nullopt;
  return number ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

// It stays open, since a reader takes a close for the end.
Descriptor open_fifo(const std::string& path, Deadline for_a_reader) {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    Descriptor fifo(open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    if (fifo.is_open() || errno != ENXIO) return fifo;
    if (Deadline::clock::now() >= for_a_reader) {
      throw Error(ErrorCode::bad_input, formatted("cannot write {}: it is a FIFO that nothing reads", path));
    }
  }
}

bool is_stored(const Descriptor& file) { return fsync(file.number()) == 0 || errno == EINVAL; }

/// A new file beside its target, which it replaces only when it is complete. Hosts that share the folder share PIDs.
class Draft {
 public:
  explicit Draft(const std::string& target)
      : path_(formatted("{}.gpufacts-{}-{:x}.part", folder_of(target), getpid(), std::random_device()())),
        file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode_for_a_new_output())) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (file_.is_open()) unlink(path_.c_str());
  }

  [[nodiscard]] const Descriptor& file() const { return file_; }
  /// Whether it could be made to differ from that file only in its contents, and in being as private as it must.
  [[nodiscard]] bool imitate(const struct stat& existing) const {
    return file_.is_open() && existing.st_nlink == 1 && fchown(file_.number(), existing.st_uid, existing.st_gid) == 0 &&
           set_permissions(file_, existing.st_mode & ACCESSPERMS);
  }
  [[nodiscard]] bool replace(const std::string& target) const {
    return is_stored(file_) && std::rename(path_.c_str(), target.c_str()) == 0;
  }

 private:
  std::string path_;
  Descriptor file_;
};

void keep_private(int file, std::string_view path) {
  if (narrow_permissions(file)) return;
  throw Error(ErrorCode::failed,
              formatted("cannot write {}: it is not as private as the history, and cannot be made so ({})", path,
                        error_text(errno)));
}

void overwrite(const std::string& path, std::string_view contents) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file.is_open()) cannot_write(path, ErrorCode::failed);
  keep_private(file.number(), path);
  // The space is claimed first, so that a full disk leaves the old contents whole.
  const auto size = static_cast<off_t>(contents.size());
  const bool has_space = size == 0 || fallocate(file.number(), FALLOC_FL_KEEP_SIZE, 0, size) == 0;
  if (!has_space && errno != EOPNOTSUPP) cannot_write(path, ErrorCode::failed);
  write_all(file.number(), contents, path);
  if (ftruncate(file.number(), size) != 0 || !is_stored(file)) cannot_write(path, ErrorCode::failed);
}

}  // namespace

bool write_output(int stream, std::string_view text, std::string_view name) {
  if (!text.empty()) keep_private(stream, name);
  return write_all(stream, text, name);
}

OutputFile::OutputFile(std::string path, Deadline for_a_reader) : path_(std::move(path)) {
  const auto existing = status_of(path_);
  if (const auto stream = own_stream_named(path_)) {
    stream_ = Descriptor(fcntl(*stream, F_DUPFD_CLOEXEC, standard_error + 1));
    if ((fcntl(*stream, F_GETFL) & O_ACCMODE) == O_RDONLY) cannot_write(name(), ErrorCode::bad_input, EBADF);
  } else if (existing && S_ISFIFO(existing->st_mode)) {
    stream_ = open_fifo(path_, for_a_reader);
  } else if (existing && !S_ISREG(existing->st_mode)) {
    stream_ = Descriptor(open(path_.c_str(), O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC));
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
  if (const auto existing = status_of(target_)) {
    // Its folder says nothing of a file that is mounted on its own.
    const Descriptor file(open(target_.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file.is_open()) cannot_write(path_, ErrorCode::bad_input);
    if (free_bytes_beside(file) == 0) cannot_write(path_, ErrorCode::bad_input, ENOSPC);
    return;
  }
  const Draft trial(target_);
  if (!trial.file().is_open()) cannot_write(path_, ErrorCode::bad_input);
  if (const int failure = posix_fallocate(trial.file().number(), 0, trial_bytes); failure != 0 && failure != EINVAL) {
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
  const auto identity = [](const OutputFile& file) -> std::optional<std::pair<dev_t, ino_t>> {
    struct stat status {};
    const int outcome =
        file.stream_.is_open() ? fstat(file.stream_.number(), &status) : stat(file.target_.c_str(), &status);
    return outcome == 0 ? std::optional(std::pair(status.st_dev, status.st_ino)) : std::nullopt;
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
    if (existing ? draft.imitate(*existing) : draft.file().is_open()) {
      if (!existing) give_usual_permissions(draft.file());
      write_all(draft.file().number(), contents, path_);
      if (draft.replace(target)) return;
    }
    if (!existing) cannot_write(path_, ErrorCode::failed);
  }
  // It has other links or another owner, or it is a mount point, or its folder is not ours to write.
  overwrite(target, contents);
}

bool OutputFile::write(std::string_view contents) const {
  if (stream_.is_open()) return write_output(stream_.number(), contents, name());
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
    Descriptor log(open(target_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, mode_for_a_new_output()));
    if (!log.is_open()) cannot_write(path_, ErrorCode::failed);
    is_new ? give_usual_permissions(log) : keep_private(log.number(), path_);
    if (ftruncate(log.number(), 0) != 0) cannot_write(path_, ErrorCode::failed);
    stream_ = std::move(log);
  }
  return write_output(stream_.number(), text, name());
}

std::optional<std::string> save_elsewhere(std::string_view intended_path, std::string_view contents) {
  constexpr std::size_t longest_name = 100;
  const std::string_view name = intended_path == "-" ? "output" : base_name(intended_path);
  const std::string suffix = formatted("-{}", name.substr(name.size() - std::min(name.size(), longest_name)));
  for (const char* folder :
       std::array<const char*, 4>{std::getenv("TMPDIR"), "/tmp", "/var/tmp", std::getenv("HOME")}) {
    if (folder == nullptr || *folder == '\0') continue;
    std::string path = formatted("{}/gpufacts-XXXXXX{}", folder, suffix);
    const Descriptor file(mkostemps(path.data(), static_cast<int>(suffix.size()), O_CLOEXEC));
    if (!file.is_open()) continue;
    try {
      write_all(file.number(), contents, path);
      if (is_stored(file)) return path;
    } catch (const Error&) {
      // This disk may be the full one.
    }
    unlink(path.c_str());
  }
  return std::nullopt;
}

}  // namespace gpufacts
