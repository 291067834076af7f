#include "terminal/output.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/format.hpp"
#include "os/descriptor.hpp"
#include "os/files.hpp"

namespace gpufacts {
namespace {

[[noreturn]] void cannot_write(std::string_view destination, ErrorCode code, int error_number = errno) {
  throw Error(code,
              formatted("cannot write {}: {}", destination.empty() ? "\"\"" : destination, error_text(error_number)));
}

// A device, a pipe or one of our own streams cannot be replaced by renaming.
bool is_written_in_place(const std::string& path) {
  struct stat status {};
  if (path.starts_with("/dev/std") || path.starts_with("/dev/fd/")) return true;
  return stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

/// A file beside its target, which it replaces only when it is complete.
class Draft {
 public:
  explicit Draft(const std::string& path) : name_(path), target_(resolved_path(path)) {
    struct stat existing {};
    const bool exists = stat(target_.c_str(), &existing) == 0;
    if (path.empty()) cannot_write(name_, ErrorCode::bad_input, ENOENT);
    if (exists && S_ISDIR(existing.st_mode)) cannot_write(name_, ErrorCode::bad_input, EISDIR);
    if (exists && access(target_.c_str(), W_OK) != 0) cannot_write(name_, ErrorCode::bad_input);
    path_ = formatted("{}.gpufacts-{}.part", target_.substr(0, target_.rfind('/') + 1), getpid());
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!file_.is_open()) cannot_write(name_, ErrorCode::bad_input);
    if (exists) fchmod(file_.number(), existing.st_mode & 0777U);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { unlink(path_.c_str()); }

  void publish(std::string_view contents) {
    write_all(file_.number(), contents, name_);
    const bool is_stored = fsync(file_.number()) == 0 || errno == EINVAL;
    if (!is_stored || std::rename(path_.c_str(), target_.c_str()) != 0) cannot_write(name_, ErrorCode::failed);
  }

 private:
  std::string name_;
  std::string target_;
  std::string path_;
  Descriptor file_;
};

}  // namespace

bool write_all(int stream, std::string_view text, std::string_view destination) {
  while (!text.empty()) {
    const ssize_t written = write(stream, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EPIPE) {
      return false;
    } else if (errno == EAGAIN) {
      pollfd room{stream, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      cannot_write(destination, ErrorCode::failed);
    }
  }
  return true;
}

bool print(std::string_view text) { return write_all(STDOUT_FILENO, text); }

bool print(const Page& page) { return print(Style::of(STDOUT_FILENO).render(page)); }

bool print(const Json& document) { return print(json_text(document) + "\n"); }

void tell(std::string_view message, std::string_view advice) {
  Page page{Line("gpufacts: ", Tone::warning).add(message)};
  if (!advice.empty()) page.push_back(Line("  ").add(advice));
  const std::string text = Style::of(STDERR_FILENO).render(page);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

void save_file(const std::string& path, std::string_view contents) {
  if (path == "-") {
    print(contents);
  } else if (is_written_in_place(path)) {
    const Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!file.is_open()) cannot_write(path, ErrorCode::bad_input);
    write_all(file.number(), contents, path);
  } else {
    Draft(path).publish(contents);
  }
}

void check_can_save(const std::string& path) {
  if (path != "-" && !is_written_in_place(path)) const Draft trial(path);
}

}  // namespace gpufacts
