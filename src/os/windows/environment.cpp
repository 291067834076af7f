#include "os/environment.hpp"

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

// Those of `main` have lost what the code page lacks, and no shell has expanded their wildcards.
std::vector<std::string> program_arguments(int count, char** /*words*/) {
  wchar_t** words = nullptr;
  wchar_t** environment = nullptr;
  int mode = 0;
  __wgetmainargs(&count, &words, &environment, 1, &mode);
  std::vector<std::string> arguments;
  for (int place = 1; place < count; ++place) arguments.push_back(windows::narrow(words[place]));
  return arguments;
}

}  // namespace gpufacts
