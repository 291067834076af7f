#include "os/file_handle.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

namespace gpufacts {
namespace {

int flags_for(Opening opening) {
  switch (opening) {
    case Opening::read: return O_RDONLY;
    case Opening::read_without_waiting: return O_RDONLY | O_NONBLOCK;
    case Opening::write: return O_WRONLY;
    case Opening::write_device: return O_WRONLY | O_APPEND | O_NOCTTY;
    case Opening::write_fifo: return O_WRONLY | O_NONBLOCK;
    case Opening::create: return O_WRONLY | O_CREAT | O_EXCL;
    case Opening::write_or_create: return O_WRONLY | O_CREAT;
    default: return O_RDWR | O_CREAT;
  }
}

FileStatus status_in(const struct stat& status) {
  using enum FileStatus::Kind;
  return {.kind = S_ISREG(status.st_mode)    ? regular
                  : S_ISFIFO(status.st_mode) ? fifo
                                             : other,
          .identity = {status.st_dev, status.st_ino},
          .size = status.st_size,
          .modified_nanoseconds = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

}  // namespace

FileHandle::~FileHandle() {
  if (is_open()) close(number_);
}

FileHandle open_file(const std::string& path, Opening opening, Audience audience) {
  const mode_t mode = audience == Audience::usual ? DEFFILEMODE : S_IRUSR | S_IWUSR;
  return FileHandle(open(path.c_str(), flags_for(opening) | O_CLOEXEC, mode));
}

std::optional<FileStatus> status_of(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? std::optional(status_in(status)) : std::nullopt;
}

std::optional<FileStatus> status_of(const FileHandle& file) {
  struct stat status {};
  return fstat(file.number(), &status) == 0 ? std::optional(status_in(status)) : std::nullopt;
}

std::optional<std::size_t> read_some(const FileHandle& file, std::span<char> buffer) {
  for (;;) {
    const ssize_t got = read(file.number(), buffer.data(), buffer.size());
    if (got >= 0) return got;
    if (errno != EINTR) return std::nullopt;
  }
}

bool truncate_file(const FileHandle& file, std::int64_t size) { return ftruncate(file.number(), size) == 0; }

bool flush_to_disk(const FileHandle& file) { return fsync(file.number()) == 0 || errno == EINVAL; }

bool rename_file(const std::string& from, const std::string& to) { return std::rename(from.c_str(), to.c_str()) == 0; }

bool remove_file(const std::string& path) { return unlink(path.c_str()) == 0; }

}  // namespace gpufacts
