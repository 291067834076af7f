#include "os/host.hpp"

#include <array>

#include "base/format.hpp"
#include "os/affinity.hpp"
#include "os/files.hpp"
#include "os/processes.hpp"
#include "os/windows/access_lists.hpp"

// It needs windows.h first.
#include <sddl.h>

// GetVersionEx would give the release that the program was made for.
extern "C" LONG WINAPI RtlGetVersion(OSVERSIONINFOW* version);

namespace gpufacts {

const OperatingSystem this_system = OperatingSystem::windows;

std::optional<HostNames> host_names() {
  constexpr DWORD longest_name = 256;
  std::wstring name(longest_name, L'\0');
  DWORD length = longest_name;
  if (GetComputerNameExW(ComputerNameDnsHostname, name.data(), &length) == 0) return std::nullopt;
  OSVERSIONINFOW version{};
  version.dwOSVersionInfoSize = sizeof version;
  RtlGetVersion(&version);
  return HostNames{
      .host = windows::narrow(name.c_str()),
      .kernel = formatted("Windows {}.{}.{}", version.dwMajorVersion, version.dwMinorVersion, version.dwBuildNumber),
      .architecture = "x86_64"};
}

std::string program_name() {
  return file_name_of(
      windows::text_from([](wchar_t* buffer, DWORD size) { return GetModuleFileNameW(nullptr, buffer, size); }));
}

std::int64_t own_pid() { return GetCurrentProcessId(); }

UserId own_user_id() { return user_id_of(own_pid()).value_or({}); }

bool is_the_system(const UserId& user) { return user.text == "S-1-5-18"; }

std::string user_name(const UserId& user) {
  void* id = nullptr;
  if (ConvertStringSidToSidW(windows::wide(user.text).c_str(), &id) == 0) return user.text;
  const std::unique_ptr<void, windows::LocalFree> owner(id);
  constexpr DWORD longest_name = 257;
  std::array<wchar_t, longest_name> name{};
  std::array<wchar_t, longest_name> domain{};
  DWORD name_length = longest_name;
  DWORD domain_length = longest_name;
  SID_NAME_USE kind{};
  const bool has_name =
      LookupAccountSidW(nullptr, id, name.data(), &name_length, domain.data(), &domain_length, &kind) != 0;
  return has_name ? windows::narrow(name.data()) : user.text;
}

Reading<CpuTimes> cpu_times() {
  FILETIME idle{};
  FILETIME kernel_and_idle{};
  FILETIME user{};
  if (GetSystemTimes(&idle, &kernel_and_idle, &user) == 0) return Missing{Reason::no_data, windows::last_error_text()};
  const double all = windows::seconds_of(kernel_and_idle) + windows::seconds_of(user);
  return CpuTimes{.busy = all - windows::seconds_of(idle), .all = all};
}

HostMemory host_memory() {
  MEMORYSTATUSEX memory{};
  memory.dwLength = sizeof memory;
  if (GlobalMemoryStatusEx(&memory) == 0) return {Reason::no_data, Reason::no_data};
  return {.total = static_cast<double>(memory.ullTotalPhys), .available = static_cast<double>(memory.ullAvailPhys)};
}

Reading<std::vector<unsigned>> pin_calling_thread_to(const std::vector<unsigned>& /*near*/) {
  return Missing{Reason::not_supported, "threads are not pinned on Windows"};
}

// ExitProcess would run each library's handlers.
void exit_at_once(int status) {
  TerminateProcess(GetCurrentProcess(), static_cast<UINT>(status));
  std::abort();
}

}  // namespace gpufacts
