#include "os/file_handle.hpp"

#include <cerrno>

#include "os/files.hpp"
#include "os/windows/access_lists.hpp"

namespace gpufacts {
namespace {

// As on Linux, an open file may be read, written and renamed by others.
constexpr DWORD share_everything = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

struct OpenFlags {
  DWORD access;
  DWORD disposition;
};

OpenFlags flags_for(Opening opening) {
  switch (opening) {
    case Opening::read:
    case Opening::read_without_waiting: return {GENERIC_READ, OPEN_EXISTING};
    case Opening::create: return {GENERIC_WRITE | FILE_READ_ATTRIBUTES, CREATE_NEW};
    case Opening::write_or_create: return {GENERIC_WRITE | FILE_READ_ATTRIBUTES, OPEN_ALWAYS};
    case Opening::read_write_or_create: return {GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS};
    default: return {GENERIC_WRITE | FILE_READ_ATTRIBUTES, OPEN_EXISTING};
  }
}

/// Opening a pipe would use up the one connection that its server waits for.
bool is_a_pipe(const std::string& path) { return path.starts_with(R"(\\.\pipe\)"); }

}  // namespace

FileHandle::~FileHandle() {
  if (is_open()) CloseHandle(windows::native(*this));
}

FileHandle open_file(const std::string& path, Opening opening, Audience audience) {
  const windows::SecurityDescriptor descriptor =
      audience == Audience::owner_only ? windows::owner_only_descriptor() : nullptr;
  SECURITY_ATTRIBUTES security{
      .nLength = sizeof security, .lpSecurityDescriptor = descriptor.get(), .bInheritHandle = 0};
  const auto [access, disposition] = flags_for(opening);
  const std::wstring name = windows::wide(path);
  FileHandle file =
      windows::owned(CreateFileW(name.c_str(), access, share_everything, &security, disposition, 0, nullptr));
  if (!file.is_open() && errno == EACCES) {
    const DWORD attributes = GetFileAttributesW(name.c_str());
    if (attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0) errno = EISDIR;
  }
  return file;
}

std::optional<FileStatus> status_of(const std::string& path) {
  if (is_a_pipe(path)) return FileStatus{FileStatus::Kind::fifo, {}, 0, 0};
  // NTFS would take the rest of such a name for a hidden stream of a file. The second letter may end a drive's name.
  if (const auto colon = path.rfind(':');
      colon != std::string::npos && colon > 1 && path.find_first_of("\\/", colon) == std::string::npos) {
    errno = EINVAL;
    return std::nullopt;
  }
  const FileHandle file =
      windows::owned(CreateFileW(windows::wide(path).c_str(), FILE_READ_ATTRIBUTES, share_everything, nullptr,
                                 OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr));
  return file.is_open() ? status_of(file) : std::nullopt;
}

std::optional<FileStatus> status_of(const FileHandle& file) {
  using enum FileStatus::Kind;
  const DWORD type = file.is_open() ? GetFileType(windows::native(file)) : FILE_TYPE_UNKNOWN;
  const auto number = static_cast<std::uint64_t>(file.number());
  if (type == FILE_TYPE_PIPE || type == FILE_TYPE_CHAR)
    return FileStatus{type == FILE_TYPE_PIPE ? fifo : other, {0, number}, 0, 0};
  BY_HANDLE_FILE_INFORMATION facts{};
  if (type != FILE_TYPE_DISK || GetFileInformationByHandle(windows::native(file), &facts) == 0) {
    windows::failed();
    return std::nullopt;
  }
  constexpr std::int64_t ticks_until_1970 = 116'444'736'000'000'000;
  const auto joined = [](std::uint64_t high, std::uint64_t low) { return high << 32U | low; };
  return FileStatus{.kind = (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? other : regular,
                    .identity = {facts.dwVolumeSerialNumber, joined(facts.nFileIndexHigh, facts.nFileIndexLow)},
                    .size = static_cast<std::int64_t>(joined(facts.nFileSizeHigh, facts.nFileSizeLow)),
                    .modified_nanoseconds = 100 * (windows::ticks_of(facts.ftLastWriteTime) - ticks_until_1970)};
}

std::optional<std::size_t> read_some(const FileHandle& file, std::span<char> buffer) {
  DWORD got = 0;
  if (ReadFile(windows::native(file), buffer.data(), static_cast<DWORD>(buffer.size()), &got, nullptr) != 0) return got;
  windows::failed();
  // A pipe tells of its end by this failure.
  return errno == EPIPE ? std::optional<std::size_t>(0) : std::nullopt;
}

bool truncate_file(const FileHandle& file, std::int64_t size) {
  FILE_END_OF_FILE_INFO end{.EndOfFile = {.QuadPart = size}};
  return SetFileInformationByHandle(windows::native(file), FileEndOfFileInfo, &end, sizeof end) != 0 ||
         windows::failed();
}

bool flush_to_disk(const FileHandle& file) { return FlushFileBuffers(windows::native(file)) != 0 || windows::failed(); }

bool rename_file(const std::string& from, const std::string& to) {
  return MoveFileExW(windows::wide(from).c_str(), windows::wide(to).c_str(), MOVEFILE_REPLACE_EXISTING) != 0 ||
         windows::failed();
}

// A file that is still open may keep its name until it is closed, and what is then written under that name goes with
// it.
bool remove_file(const std::string& path) {
  const std::string aside = random_name_beside(folder_of(path) + "removed");
  if (!rename_file(path, aside)) return false;
  if (DeleteFileW(windows::wide(aside).c_str()) != 0) return true;
  MoveFileW(windows::wide(aside).c_str(), windows::wide(path).c_str());
  errno = EACCES;
  return false;
}

}  // namespace gpufacts
