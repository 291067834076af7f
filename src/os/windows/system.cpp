#include "os/windows/system.hpp"

#include <winternl.h>

#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cerrno>

#include "base/text.hpp"

namespace gpufacts::windows {
namespace {

int error_number_for(DWORD error) {
  switch (error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_PATHNAME: return ENOENT;
    case ERROR_INVALID_NAME: return EINVAL;
    case ERROR_ACCESS_DENIED:
    case ERROR_PRIVILEGE_NOT_HELD: return EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION: return EBUSY;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS: return EEXIST;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL: return ENOSPC;
    case ERROR_BROKEN_PIPE:
    case ERROR_PIPE_NOT_CONNECTED:
    case ERROR_NO_DATA: return EPIPE;
    case ERROR_WRITE_PROTECT: return EROFS;
    case ERROR_INVALID_HANDLE: return EBADF;
    case ERROR_DIRECTORY: return ENOTDIR;
    case ERROR_FILENAME_EXCED_RANGE: return ENAMETOOLONG;
    case ERROR_BAD_EXE_FORMAT: return ENOEXEC;
    default: return EIO;
  }
}

}  // namespace

std::wstring wide(std::string_view text) { return boost::locale::conv::utf_to_utf<wchar_t>(text.begin(), text.end()); }

std::string narrow(std::wstring_view text) { return boost::locale::conv::utf_to_utf<char>(text.begin(), text.end()); }

bool failed() {
  errno = error_number_for(GetLastError());
  return false;
}

FileHandle owned(HANDLE handle) {
  if (handle != nullptr && handle != INVALID_HANDLE_VALUE) return FileHandle(HandleToLong(handle));
  failed();
  return FileHandle();
}

std::string last_error_text() {
  const DWORD error = GetLastError();
  const std::string text = text_from([&](wchar_t* buffer, DWORD size) {
    constexpr DWORD flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    return FormatMessageW(flags, nullptr, error, 0, buffer, size, nullptr);
  });
  return text.empty() ? "error " + std::to_string(error) : text.substr(0, text.find_last_not_of(". ") + 1);
}

std::int64_t boot_time() {
  // It moves when the clock is set, and each process would then seem to be a new one.
  static const std::int64_t first_answer = [] {
    // The record is as long as Windows documents it, and begins with this time.
    std::array<std::int64_t, 6> record{};
    NtQuerySystemInformation(SystemTimeOfDayInformation, record.data(), sizeof record, nullptr);
    return record[0];
  }();
  return first_answer;
}

}  // namespace gpufacts::windows
