#include "os/file_system.hpp"

#include <cerrno>

#include "os/files.hpp"

namespace gpufacts {

std::int64_t size_of(const FileHandle& file) {
  const std::optional<FileStatus> status = status_of(file);
  if (!status) throw Error(ErrorCode::failed, error_text(errno));
  return status->size;
}

bool is_at(const FileHandle& file, const std::string& path) {
  const std::optional<FileStatus> ours = status_of(file);
  const std::optional<FileStatus> named = ours ? status_of(path) : std::nullopt;
  return named && ours->identity == named->identity;
}

FileHandle open_to_read(const std::string& path) {
  return is_regular_file(path) ? open_file(path, Opening::read) : FileHandle();
}

}  // namespace gpufacts
