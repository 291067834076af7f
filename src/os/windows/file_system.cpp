#include "os/file_system.hpp"

#include <cerrno>

#include "os/files.hpp"
#include "os/windows/system.hpp"

namespace gpufacts {
namespace {

OVERLAPPED at_offset(std::int64_t offset) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return place;
}

/// A lock keeps readers from its bytes, so the writer's lies beyond the end of any file.
constexpr std::int64_t locked_byte = std::int64_t{1} << 62;

bool lock(const FileHandle& file, DWORD flags) {
  OVERLAPPED place = at_offset(locked_byte);
  return LockFileEx(windows::native(file), flags | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &place) != 0 ||
         windows::failed();
}

}  // namespace

const int over_quota = ENOSPC;

std::optional<std::string> network_file_system(const std::string& path) {
  std::wstring root(MAX_PATH, L'\0');
  const bool has_root = GetVolumePathNameW(windows::wide(link_target(path)).c_str(), root.data(), MAX_PATH) != 0;
  return has_root && GetDriveTypeW(root.c_str()) == DRIVE_REMOTE ? std::optional("a network drive") : std::nullopt;
}

std::optional<std::int64_t> free_bytes_beside(const FileHandle& file) {
  const std::optional<std::string> path = current_path_of(file);
  ULARGE_INTEGER free{};
  if (!path || GetDiskFreeSpaceExW(windows::wide(folder_of(*path)).c_str(), &free, nullptr, nullptr) == 0)
    return std::nullopt;
  return static_cast<std::int64_t>(free.QuadPart);
}

std::string read_at(const FileHandle& file, std::int64_t offset, std::size_t count) {
  std::string bytes(count, '\0');
  OVERLAPPED place = at_offset(offset);
  DWORD got = 0;
  if (ReadFile(windows::native(file), bytes.data(), static_cast<DWORD>(count), &got, &place) == 0 &&
      GetLastError() != ERROR_HANDLE_EOF) {
    throw Error(ErrorCode::failed, windows::last_error_text());
  }
  bytes.resize(got);
  return bytes;
}

std::optional<std::string> current_path_of(const FileHandle& file) {
  if (!file.is_open()) return std::nullopt;
  std::string path = windows::text_from(
      [&](wchar_t* buffer, DWORD size) { return GetFinalPathNameByHandleW(windows::native(file), buffer, size, 0); });
  // It is shown to people. Only a long path needs the prefix.
  constexpr std::string_view of_a_drive = R"(\\?\)";
  constexpr std::string_view of_a_share = R"(\\?\UNC\)";
  if (path.size() < MAX_PATH && path.starts_with(of_a_share)) path.replace(0, of_a_share.size(), R"(\\)");
  if (path.size() < MAX_PATH && path.starts_with(of_a_drive)) path.erase(0, of_a_drive.size());
  return is_regular_file(path) ? std::optional(path) : std::nullopt;
}

bool reserve(const FileHandle& file, std::int64_t offset, std::int64_t length) {
  const std::int64_t growth = offset + length - size_of(file);
  return growth <= 0 || free_bytes_beside(file).value_or(growth) >= growth;
}

int why_unallocatable(const FileHandle& file, std::int64_t size) { return truncate_file(file, size) ? 0 : errno; }

bool try_to_lock(const FileHandle& file) { return lock(file, LOCKFILE_EXCLUSIVE_LOCK) || errno != EBUSY; }

bool is_locked(const FileHandle& file) {
  if (!file.is_open()) return false;
  if (!lock(file, 0)) return errno == EBUSY;
  OVERLAPPED place = at_offset(locked_byte);
  UnlockFileEx(windows::native(file), 0, 1, 0, &place);
  return false;
}

// No file is made sparse here.
bool has_holes(const FileHandle& /*file*/) { return false; }
bool punch_hole(const FileHandle& /*file*/, std::int64_t /*offset*/, std::int64_t /*length*/) { return false; }

}  // namespace gpufacts
