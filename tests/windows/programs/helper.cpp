// A command for the tests to run: helper words ARGUMENT..., helper crash, helper wait, helper who_may_read FILE, or
// helper interrupt FILE COMMAND_LINE.
#include <windows.h>

// They need windows.h first.
#include <aclapi.h>
#include <sddl.h>

#include <cstdio>
#include <string>

namespace {

/// As hexadecimal code units, which no code page changes.
int print_words(int count, wchar_t** words) {
  for (int place = 0; place < count; ++place) {
    for (const wchar_t* letter = words[place]; *letter != 0; ++letter) std::printf("%04x", *letter);
    std::puts("");
  }
  return 0;
}

int print_access_list(const wchar_t* path) {
  void* descriptor = nullptr;
  char* text = nullptr;
  GetNamedSecurityInfoW(path, SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, nullptr, nullptr, nullptr, nullptr,
                        &descriptor);
  ConvertSecurityDescriptorToStringSecurityDescriptorA(descriptor, SDDL_REVISION_1, DACL_SECURITY_INFORMATION, &text,
                                                       nullptr);
  return std::puts(text) < 0 ? 1 : 0;
}

/// Presses Ctrl-C once that file is there, and prints the command's whole exit code, of which Wine passes on one byte.
int interrupt(const wchar_t* awaited_file, wchar_t* command_line) {
  FreeConsole();
  AllocConsole();
  STARTUPINFOW startup{};
  startup.cb = sizeof startup;
  PROCESS_INFORMATION child{};
  SetConsoleCtrlHandler(nullptr, FALSE);
  if (CreateProcessW(nullptr, command_line, nullptr, nullptr, FALSE, 0, nullptr, nullptr, &startup, &child) == 0)
    return 1;
  SetConsoleCtrlHandler([](DWORD) { return TRUE; }, TRUE);
  while (GetFileAttributesW(awaited_file) == INVALID_FILE_ATTRIBUTES &&
         WaitForSingleObject(child.hProcess, 20) == WAIT_TIMEOUT)
    continue;
  GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0);
  WaitForSingleObject(child.hProcess, INFINITE);
  DWORD code = 0;
  GetExitCodeProcess(child.hProcess, &code);
  std::FILE* file = std::fopen("exit_code", "w");
  std::fprintf(file, "%lx", code);
  return std::fclose(file);
}

}  // namespace

int wmain(int count, wchar_t** words) {
  const std::wstring task = words[1];
  if (task == L"words") return print_words(count - 2, words + 2);
  if (task == L"who_may_read") return print_access_list(words[2]);
  if (task == L"interrupt") return interrupt(words[2], words[3]);
  if (task == L"crash") ExitProcess(EXCEPTION_ACCESS_VIOLATION);
  std::FILE* file = std::fopen("pid.part", "w");
  std::fprintf(file, "%lu", GetCurrentProcessId());
  std::fclose(file);
  std::rename("pid.part", "pid");
  Sleep(INFINITE);
  return 0;
}
