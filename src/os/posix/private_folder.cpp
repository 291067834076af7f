#include "os/private_folder.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/format.hpp"
#include "os/file_handle.hpp"
#include "os/files.hpp"
#include "os/streams.hpp"

namespace gpufacts {
namespace {

/// A socket's path has room for 107 bytes.
constexpr std::size_t longest_parent = 75;

bool can_hold_a_library(const std::string& folder) {
  struct statvfs disk {};
  if (statvfs(folder.c_str(), &disk) != 0) return false;
  return (disk.f_flag & ST_NOEXEC) == 0 && (disk.f_blocks == 0 || disk.f_bavail > 0);
}

}  // namespace

PrivateFolder::PrivateFolder() {
  for (const char* candidate :
       std::array<const char*, 5>{std::getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm", std::getenv("HOME")}) {
    const std::string parent = candidate != nullptr && *candidate != '\0' ? resolved_path(candidate) : "";
    if (!parent.starts_with('/') || parent.size() > longest_parent || !can_hold_a_library(parent)) continue;
    path_ = parent + "/gpufacts-XXXXXX";
    if (mkdtemp(path_.data()) != nullptr) return;
  }
  throw Error(ErrorCode::failed, "no temporary folder can hold the tracer");
}

PrivateFolder::~PrivateFolder() {
  for (const std::string& name : list_directory(path_).value_or({})) unlink(path_of(name).c_str());
  rmdir(path_.c_str());
}

std::string PrivateFolder::add_file(std::string_view name, std::string_view contents) const {
  std::string path = path_of(name);
  const FileHandle file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700));
  if (!file.is_open()) throw Error(ErrorCode::failed, formatted("cannot write {}: {}", path, error_text(errno)));
  write_all(file, contents, path);
  return path;
}

}  // namespace gpufacts
