#include "os/private_file.hpp"

#include <cerrno>

#include "os/file_system.hpp"
#include "os/files.hpp"
#include "os/permissions.hpp"
#include "os/streams.hpp"

namespace gpufacts {
namespace {

bool copy_contents(const FileHandle& from, const FileHandle& to) try {
  constexpr std::size_t bytes_at_a_time = 1 << 20;
  for (std::int64_t offset = 0;;) {
    const std::string part = read_at(from, offset, bytes_at_a_time);
    if (part.empty()) return flush_to_disk(to);
    write_all(to, part, "a copy");
    offset += std::ssize(part);
  }
} catch (const Error&) {
  return false;
}

}  // namespace

FileHandle claim_private_file(const std::string& path, const FileHandle& predecessor) {
  if (path == "-" || (file_size(path) && !is_regular_file(path)))
    throw Error(ErrorCode::bad_input, "it must be a regular file");
  FileHandle file = open_file(path, Opening::read_write_or_create, Audience::owner_only);
  if (!file.is_open()) {
    const bool may_pass = errno == ENOSPC || errno == over_quota || errno == EIO;
    throw Error(may_pass ? ErrorCode::failed : ErrorCode::bad_input, error_text(errno));
  }
  if (!try_to_lock(file)) throw Error(ErrorCode::bad_input, "another program is writing to it");
  if (file_size(path) != 0) return file;
  predecessor.is_open() ? inherit_permissions(predecessor, file) : make_private_unless_shared(file);
  return file;
}

bool save_copy(const FileHandle& file, const std::string& path) {
  const std::string draft = random_name_beside(path);
  const FileHandle copy = open_file(draft, Opening::create, Audience::owner_only);
  if (!copy.is_open()) return false;
  inherit_permissions(file, copy);
  if (copy_contents(file, copy) && rename_file(draft, path)) return true;
  remove_file(draft);
  return false;
}

bool is_claimed(const std::string& path) { return is_locked(open_file(path, Opening::read)); }

}  // namespace gpufacts
