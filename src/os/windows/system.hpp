#pragma once

#include <windows.h>

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "os/file_handle.hpp"

// What all of this folder needs to call Windows.
namespace gpufacts::windows {

std::wstring wide(std::string_view text);
std::string narrow(std::wstring_view text);

inline HANDLE native(const FileHandle& handle) { return LongToHandle(handle.number()); }
/// After a failure it owns nothing, and errno says why.
FileHandle owned(HANDLE handle);
/// Sets errno by the last error, and gives false.
bool failed();
/// Windows' own words for the last error.
std::string last_error_text();

/// In its units of 100 ns.
inline std::int64_t ticks_of(FILETIME time) { return std::bit_cast<std::int64_t>(time); }
inline constexpr double seconds_of_a_tick = 1e-7;
inline double seconds_of(FILETIME span) { return seconds_of_a_tick * static_cast<double>(ticks_of(span)); }
/// The moment at which the machine started, in ticks.
std::int64_t boot_time();

/// For a call that fills a buffer, and gives a length beyond it if that was too small. Empty if it fails.
template <class Call>
std::string text_from(Call call) {
  std::wstring text(MAX_PATH, L'\0');
  for (;;) {
    const DWORD length = call(text.data(), static_cast<DWORD>(text.size()));
    if (length < text.size()) return narrow({text.data(), length});
    text.resize(2 * std::size_t{length});
  }
}

/// Frees what a call has allocated for its caller.
struct LocalFree {
  void operator()(void* memory) const { ::LocalFree(memory); }
};

}  // namespace gpufacts::windows
