#include "os/windows/spawning.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/environment.hpp"
#include "os/files.hpp"
#include "os/piped_child.hpp"

namespace gpufacts {
namespace {

using windows::NotStarted;

std::string shell_program() {
  return windows::text_from([](wchar_t* buffer, DWORD size) { return GetSystemDirectoryW(buffer, size); }) +
         R"(\cmd.exe)";
}

// The Store's programs, such as its Python, are aliases that cannot be opened as files.
bool may_be_a_program(const std::string& path) {
  const DWORD attributes = GetFileAttributesW(windows::wide(path).c_str());
  return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) == 0;
}

std::string program_named(const std::string& name) {
  // A stray file in the current folder must not hide a program.
  const std::string path = folder_of(name).empty() ? environment_variable("PATH").value_or("") + ";." : "";
  const std::string extensions = environment_variable("PATHEXT").value_or(".COM;.EXE;.BAT;.CMD");
  // A file without any extension is a script for another shell.
  const std::string endings = contains(file_name_of(name), ".") ? ";" + extensions : extensions;
  for (const std::string_view folder : split(path, ';')) {
    if (folder.empty() && !path.empty()) continue;
    for (const std::string_view ending : split(endings, ';')) {
      std::string file = formatted("{}{}{}{}", folder, folder.empty() ? "" : "\\", name, ending);
      std::erase(file, '"');
      if (may_be_a_program(file)) return anchored_path(file);
    }
  }
  throw NotStarted{.why = "no such program", .is_missing = true};
}

/// So that the C runtime takes it apart again: backslashes count double only before a quote.
std::string quoted_for_a_program(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\n\"") == std::string::npos) return word;
  std::string text = "\"";
  std::size_t backslashes = 0;
  for (const char letter : word) {
    if (letter == '"') text.append(backslashes + 1, '\\');
    backslashes = letter == '\\' ? backslashes + 1 : 0;
    text += letter;
  }
  return text.append(backslashes, '\\') + '"';
}

// cmd.exe has no way to escape these inside quotes, and would run what follows them.
std::string quoted_for_a_batch_file(const std::string& word) {
  if (word.find_first_of("\"%\r\n") != std::string::npos)
    throw NotStarted{.why = "a batch file cannot safely be given a quote, a percent sign or a line end"};
  return word.empty() || word.find_first_of(" \t&|<>^(),;=!") != std::string::npos ? '"' + word + '"' : word;
}

struct CommandLine {
  std::string program;
  std::string text;
};

CommandLine line_for_the_shell(const std::string& text) {
  return {shell_program(), formatted(R"(cmd.exe /d /s /c "{}")", text)};
}

CommandLine command_line_for(std::vector<std::string> words) {
  if (words == in_a_shell(words.back())) return line_for_the_shell(words.back());
  const std::string program = program_named(words.front());
  const bool is_a_batch_file = lower(program).ends_with(".bat") || lower(program).ends_with(".cmd");
  if (is_a_batch_file) words.front() = program;
  std::ranges::transform(words, words.begin(), is_a_batch_file ? quoted_for_a_batch_file : quoted_for_a_program);
  return is_a_batch_file ? line_for_the_shell(join(words, " ")) : CommandLine{program, join(words, " ")};
}

}  // namespace

std::vector<std::string> in_a_shell(const std::string& text) { return {shell_program(), "/d", "/s", "/c", text}; }

// A child gets only the handles that are listed for it.
void keep_descriptors_from_children() {}

FileHandle windows::spawn(const Launch& launch) {
  const CommandLine line = command_line_for(launch.command);
  STARTUPINFOEXW startup{};
  startup.StartupInfo.cb = sizeof startup;
  startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
  const std::array places{&startup.StartupInfo.hStdInput, &startup.StartupInfo.hStdOutput,
                          &startup.StartupInfo.hStdError};
  std::vector<HANDLE> inherited;
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (!launch.streams.at(i)->is_open()) continue;
    HANDLE stream = *places.at(i) = native(*launch.streams.at(i));
    SetHandleInformation(stream, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    if (std::ranges::count(inherited, stream) == 0) inherited.push_back(stream);
  }
  SIZE_T size = 0;
  InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
  std::vector<std::byte> attributes(size);
  startup.lpAttributeList = reinterpret_cast<PPROC_THREAD_ATTRIBUTE_LIST>(attributes.data());
  InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size);
  UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited.data(),
                            inherited.size() * sizeof(HANDLE), nullptr, nullptr);

  // It must not start anything before it is in the job.
  const DWORD flags = EXTENDED_STARTUPINFO_PRESENT | CREATE_SUSPENDED | (launch.shares_console ? 0 : CREATE_NO_WINDOW);
  PROCESS_INFORMATION child{};
  const bool has_started =
      CreateProcessW(wide(line.program).c_str(), wide(line.text).data(), nullptr, nullptr, inherited.empty() ? 0 : 1,
                     flags, nullptr, nullptr, &startup.StartupInfo, &child) != 0;
  const std::string failure = has_started ? "" : last_error_text();
  DeleteProcThreadAttributeList(startup.lpAttributeList);
  if (!has_started) throw NotStarted{failure};
  if (launch.job != nullptr) AssignProcessToJobObject(native(*launch.job), child.hProcess);
  ResumeThread(native(owned(child.hThread)));
  return owned(child.hProcess);
}

int windows::exit_code_of(const FileHandle& process) {
  DWORD code = 0;
  GetExitCodeProcess(native(process), &code);
  return static_cast<int>(code);
}

}  // namespace gpufacts
