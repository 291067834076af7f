#include "os/processes.hpp"

#include <array>
#include <bit>
#include <cerrno>

#include "os/end_process.hpp"
#include "os/files.hpp"
#include "os/process_tree.hpp"
#include "os/windows/access_lists.hpp"

// They need windows.h first.
#include <psapi.h>
#include <sddl.h>
#include <tlhelp32.h>

namespace gpufacts {
namespace {

Missing not_on_windows() { return {Reason::not_supported, "it is not read on Windows"}; }

FileHandle open_process(std::int64_t pid, DWORD more_rights = 0) {
  return windows::owned(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | more_rights, 0, static_cast<DWORD>(pid)));
}

Missing why_unopened() {
  return errno == EACCES ? Missing{Reason::no_permission} : Missing{Reason::no_data, "the process has ended"};
}

Reading<ProcessUse> use_of(const FileHandle& process) {
  if (!process.is_open()) return why_unopened();
  FILETIME start{};
  FILETIME end{};
  FILETIME kernel{};
  FILETIME user{};
  DWORD exit_code = 0;
  // A process that has ended stays for as long as anyone has it open.
  if (GetExitCodeProcess(windows::native(process), &exit_code) == 0 || exit_code != STILL_ACTIVE ||
      GetProcessTimes(windows::native(process), &start, &end, &kernel, &user) == 0) {
    return Missing{Reason::no_data, "the process has ended"};
  }
  PROCESS_MEMORY_COUNTERS memory{};
  const bool has_memory = GetProcessMemoryInfo(windows::native(process), &memory, sizeof memory) != 0;
  return ProcessUse{
      .started = windows::seconds_of_a_tick * static_cast<double>(windows::ticks_of(start) - windows::boot_time()),
      .cpu_seconds = windows::seconds_of(kernel) + windows::seconds_of(user),
      .resident_bytes =
          has_memory ? Reading<double>(static_cast<double>(memory.WorkingSetSize)) : Reason::no_permission};
}

Reading<std::string> program_of(const FileHandle& process) {
  constexpr DWORD longest_path = 32768;
  std::wstring path(longest_path, L'\0');
  DWORD length = longest_path;
  if (QueryFullProcessImageNameW(windows::native(process), 0, path.data(), &length) == 0) return Reason::no_permission;
  return windows::narrow({path.data(), length});
}

std::vector<PROCESSENTRY32W> all_processes() {
  std::vector<PROCESSENTRY32W> all;
  const FileHandle list = windows::owned(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0));
  PROCESSENTRY32W entry{};
  entry.dwSize = sizeof entry;
  for (BOOL has_one = Process32FirstW(windows::native(list), &entry); has_one != 0;
       has_one = Process32NextW(windows::native(list), &entry))
    all.push_back(entry);
  return all;
}

/// Windows keeps the PID of a parent that has ended, and gives it to another process.
std::int64_t living_parent(const PROCESSENTRY32W& entry, double started) {
  const Reading<ProcessUse> parent = use_of(open_process(entry.th32ParentProcessID));
  return parent && parent->started <= started ? entry.th32ParentProcessID : 0;
}

}  // namespace

Reading<ProcessUse> use_of(std::int64_t pid) { return use_of(open_process(pid)); }

Reading<UserId> user_id_of(std::int64_t pid) {
  const FileHandle process = open_process(pid);
  if (!process.is_open()) return why_unopened();
  HANDLE opened = nullptr;
  if (OpenProcessToken(windows::native(process), TOKEN_QUERY, &opened) == 0) return Reason::no_permission;
  const FileHandle token = windows::owned(opened);
  struct {
    TOKEN_USER user;
    std::array<std::byte, SECURITY_MAX_SID_SIZE> room;
  } answer{};
  DWORD size = 0;
  wchar_t* text = nullptr;
  if (GetTokenInformation(opened, TokenUser, &answer, sizeof answer, &size) == 0 ||
      ConvertSidToStringSidW(answer.user.User.Sid, &text) == 0)
    return Reason::no_data;
  const std::unique_ptr<void, windows::LocalFree> owner(text);
  return UserId{windows::narrow(text)};
}

// The command is only the program, without its arguments.
ProcessDetails details_of(std::int64_t pid) {
  const FileHandle process = open_process(pid);
  const Reading<ProcessUse> use = use_of(process);
  if (!use) return ProcessDetails::unknown(use.missing());
  ProcessDetails details = ProcessDetails::unknown(not_on_windows());
  details.name = details.command = program_of(process);
  details.user_id = user_id_of(pid);
  details.started = use->started;
  return details;
}

std::optional<std::int64_t> parent_of(std::int64_t pid) {
  const std::vector<PROCESSENTRY32W> all = all_processes();
  const auto entry = std::ranges::find(all, pid, &PROCESSENTRY32W::th32ProcessID);
  const Reading<ProcessUse> use = use_of(pid);
  return entry != all.end() && use ? std::optional(living_parent(*entry, use->started)) : std::nullopt;
}

bool is_in_child_namespace() { return false; }

bool may_hide_gpus() { return false; }

const bool can_ask_to_end = false;

void end_process(std::int64_t pid, double started, Force /*force*/) {
  const FileHandle process = open_process(pid, PROCESS_TERMINATE);
  if (!process.is_open() && errno == EACCES) throw Error(ErrorCode::failed, "it belongs to another user");
  if (use_of(process).map(&ProcessUse::started) != started) throw Error(ErrorCode::failed, "it has already ended");
  if (TerminateProcess(windows::native(process), 1) == 0) throw Error(ErrorCode::failed, windows::last_error_text());
}

ProcessTree::Members ProcessTree::all_but(const std::set<std::int64_t>& known, std::set<std::int64_t>& present) {
  Members members;
  for (const PROCESSENTRY32W& entry : all_processes()) {
    const std::int64_t pid = entry.th32ProcessID;
    present.insert(pid);
    const Reading<ProcessUse> use = known.contains(pid) ? Reason::not_read : use_of(pid);
    if (!use) continue;
    members[pid] = {.parent = living_parent(entry, use->started),
                    .name = windows::narrow(entry.szExeFile),
                    .threads = entry.cntThreads,
                    .started = use->started,
                    .cpu_seconds = use->cpu_seconds};
  }
  return members;
}

void ProcessTree::add_transfers(std::int64_t pid, Member& member) {
  IO_COUNTERS counts{};
  if (const FileHandle process = open_process(pid); process.is_open())
    GetProcessIoCounters(windows::native(process), &counts);
  member.bytes_read = static_cast<double>(counts.ReadTransferCount);
  member.bytes_written = static_cast<double>(counts.WriteTransferCount);
}

Reading<std::string> ProcessTree::text_of(std::int64_t /*pid*/, std::string_view /*file*/) { return not_on_windows(); }

bool ProcessTree::has_thread_named(std::int64_t /*pid*/, std::string_view /*start_of_name*/) { return false; }

// A command inherits ours.
int ProcessTree::usable_cores(const std::set<std::int64_t>& /*pids*/) {
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  // The masks hold only one group of 64.
  return allowed != all ? std::popcount(allowed) : static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
}

}  // namespace gpufacts
