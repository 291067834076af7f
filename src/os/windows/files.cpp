#include "os/files.hpp"

#include "os/environment.hpp"
#include "os/file_system.hpp"
#include "os/windows/system.hpp"

namespace gpufacts {

const std::string_view path_separators = "\\/";
const std::string_view root_of_system_files = "|";

// Only sysfs and procfs are read by these two.
Reading<std::string> read_link(const std::string& /*path*/) { return Reason::not_supported; }
Reading<std::vector<std::string>> list_directory(const std::string& /*path*/) { return Reason::not_supported; }

std::optional<double> seconds_since_boot() {
  FILETIME now{};
  GetSystemTimePreciseAsFileTime(&now);
  return windows::seconds_of_a_tick * static_cast<double>(windows::ticks_of(now) - windows::boot_time());
}

Reading<std::string> boot_id() { return Missing{Reason::not_supported, "Windows gives its boots no id"}; }

std::string anchored_path(const std::string& path) {
  return windows::text_from([&](wchar_t* buffer, DWORD size) {
    return GetFullPathNameW(windows::wide(path).c_str(), size, buffer, nullptr);
  });
}

std::string resolved_path(const std::string& path) { return current_path_of(open_to_read(path)).value_or(path); }

std::string link_target(std::string path) { return resolved_path(anchored_path(path)); }

std::vector<std::string> spare_folders() {
  return {environment_variable("TEMP").value_or(""), environment_variable("USERPROFILE").value_or("")};
}

}  // namespace gpufacts
