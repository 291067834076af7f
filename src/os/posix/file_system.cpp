#include "os/file_system.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/files.hpp"

namespace gpufacts {
namespace {

struct SharedFileSystem {
  std::uint32_t magic;
  std::string_view name;
};

// 9p is not here, since sandboxes such as gVisor give that type to their local disk.
constexpr auto shared_file_systems = std::to_array<SharedFileSystem>({
    {0x6969, "NFS"},
    {0x517B, "SMB"},
    {0xFF534D42, "SMB"},
    {0xFE534D42, "SMB"},
    {0x0BD00BD0, "Lustre"},
    {0x47504653, "GPFS"},
    {0x19830326, "BeeGFS"},
    {0x00C36400, "CephFS"},
    {0x18031977, "WekaFS"},
    {0xAAD7AAEA, "PanFS"},
    {0x20030528, "OrangeFS"},
    {0x5346414F, "AFS"},
    {0x6B414653, "AFS"},
    {0x7461636F, "OCFS2"},
    {0x01161970, "GFS2"},
});

/// FUSE also serves local disks, so its mounts are told apart by their type in the table of mounts.
constexpr std::uint32_t fuse_magic = 0x65735546;
constexpr auto shared_fuse_types =
    std::to_array<std::string_view>({"fuse.ceph-fuse", "fuse.daos", "fuse.gcsfuse", "fuse.glusterfs", "fuse.juicefs",
                                     "fuse.mfs", "fuse.rclone", "fuse.s3fs", "fuse.seaweedfs", "fuse.sshfs"});

std::optional<std::string> shared_fuse_type(const std::string& path) {
  constexpr std::size_t longest_table = 4 << 20;
  constexpr std::size_t device_column = 2;
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  const std::string device = formatted("{}:{}", major(status.st_dev), minor(status.st_dev));
  const std::string table = read_file(system_path("/proc/self/mountinfo"), longest_table).value_or("");
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> columns = split(line, ' ');
    if (columns.size() <= device_column || columns[device_column] != device) continue;
    const auto type = std::ranges::find_first_of(columns, shared_fuse_types);
    if (type != columns.end()) return std::string(*type);
  }
  return std::nullopt;
}

// SQLite locks only bytes far into the file.
struct flock writers_lock() {
  struct flock first_byte {};
  first_byte.l_type = F_WRLCK;
  first_byte.l_len = 1;
  return first_byte;
}

}  // namespace

const int over_quota = EDQUOT;

std::optional<std::string> network_file_system(const std::string& path) {
  const std::string existing = file_size(path) ? path : folder_of(link_target(path));
  struct statfs disk {};
  if (statfs(existing.c_str(), &disk) != 0) return std::nullopt;
  const auto magic = static_cast<std::uint32_t>(disk.f_type);
  if (magic == fuse_magic) return shared_fuse_type(existing);
  const auto* shared = std::ranges::find(shared_file_systems, magic, &SharedFileSystem::magic);
  return shared != shared_file_systems.end() ? std::optional(std::string(shared->name)) : std::nullopt;
}

std::optional<std::int64_t> free_bytes_beside(const FileHandle& file) {
  struct statvfs disk {};
  if (fstatvfs(file.number(), &disk) != 0 || disk.f_blocks == 0) return std::nullopt;
  return static_cast<std::int64_t>((geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize);
}

std::string read_at(const FileHandle& file, std::int64_t offset, std::size_t count) {
  std::string bytes(count, '\0');
  const ssize_t got = pread(file.number(), bytes.data(), count, offset);
  if (got < 0) throw Error(ErrorCode::failed, error_text(errno));
  bytes.resize(static_cast<std::size_t>(got));
  return bytes;
}

std::optional<std::string> current_path_of(const FileHandle& file) {
  const Reading<std::string> path = read_link(formatted("/proc/self/fd/{}", file.number()));
  return path && is_regular_file(*path) ? std::optional(*path) : std::nullopt;
}

bool reserve(const FileHandle& file, std::int64_t offset, std::int64_t length) {
  if (fallocate(file.number(), FALLOC_FL_KEEP_SIZE, offset, length) == 0) return true;
  // Some file systems reserve nothing, and can only be asked.
  return errno != ENOSPC && errno != EDQUOT && free_bytes_beside(file).value_or(length) >= length;
}

int why_unallocatable(const FileHandle& file, std::int64_t size) {
  const int failure = posix_fallocate(file.number(), 0, size);
  return failure == EINVAL ? 0 : failure;
}

bool try_to_lock(const FileHandle& file) {
  struct flock lock = writers_lock();
  return fcntl(file.number(), F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

bool is_locked(const FileHandle& file) {
  struct flock lock = writers_lock();
  return fcntl(file.number(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool has_holes(const FileHandle& file) {
  const off_t first_hole = lseek(file.number(), 0, SEEK_HOLE);
  return first_hole >= 0 && first_hole < size_of(file);
}

bool punch_hole(const FileHandle& file, std::int64_t offset, std::int64_t length) {
  return fallocate(file.number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, length) == 0;
}

}  // namespace gpufacts
