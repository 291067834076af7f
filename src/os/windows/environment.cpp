#include "os/environment.hpp"

#include <algorithm>

#include "os/files.hpp"
#include "os/windows/system.hpp"

// What the C runtime calls before a `wmain`.
extern "C" int __wgetmainargs(int* count, wchar_t*** words, wchar_t*** environment, int expands_wildcards, int* mode);

namespace gpufacts {

// The C runtime's own copy misses what Python sets.
std::optional<std::string> environment_variable(const char* name) {
  const std::wstring wide_name = windows::wide(name);
  if (GetEnvironmentVariableW(wide_name.c_str(), nullptr, 0) == 0) return std::nullopt;
  return windows::text_from(
      [&](wchar_t* buffer, DWORD size) { return GetEnvironmentVariableW(wide_name.c_str(), buffer, size); });
}

// Those of `main` have lost what the code page lacks.
std::vector<std::string> program_arguments(int count, char** /*words*/) {
  wchar_t** words = nullptr;
  wchar_t** environment = nullptr;
  int mode = 0;
  __wgetmainargs(&count, &words, &environment, 0, &mode);
  std::vector<std::string> arguments;
  for (int place = 1; place < count; ++place) arguments.push_back(windows::narrow(words[place]));
  return arguments;
}

std::vector<std::string> files_typed_as(const std::string& word) {
  if (file_name_of(word).find_first_of("*?") == std::string::npos) return {word};
  WIN32_FIND_DATAW found{};
  HANDLE search = FindFirstFileW(windows::wide(word).c_str(), &found);
  if (search == INVALID_HANDLE_VALUE) return {word};
  std::vector<std::string> files;
  do {
    if ((found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) == 0)
      files.push_back(folder_of(word) + windows::narrow(found.cFileName));
  } while (FindNextFileW(search, &found) != 0);
  FindClose(search);
  std::ranges::sort(files);
  return files.empty() ? std::vector{word} : files;
}

}  // namespace gpufacts
