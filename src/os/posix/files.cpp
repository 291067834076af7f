#include "os/files.hpp"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "base/text.hpp"
#include "os/environment.hpp"

namespace gpufacts {

const std::string_view path_separators = "/";
const std::string_view root_of_system_files;

Reading<std::string> read_link(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t length = readlink(path.c_str(), target.data(), target.size());
  if (length < 0) return missing_for_error(errno);
  return std::string(target.data(), static_cast<std::size_t>(length));
}

Reading<std::vector<std::string>> list_directory(const std::string& path) {
  DIR* directory = opendir(path.c_str());
  if (directory == nullptr) return missing_for_error(errno);
  std::vector<std::string> names;
  while (const dirent* entry = readdir(directory)) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  closedir(directory);
  std::sort(names.begin(), names.end());
  return names;
}

std::optional<double> seconds_since_boot() {
  const std::string uptime = read_line(system_path("/proc/uptime")).value_or("");
  return parse_real(split(uptime, ' ')[0]);
}

Reading<std::string> boot_id() { return read_line(system_path("/proc/sys/kernel/random/boot_id")); }

std::string resolved_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved;
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

std::string link_target(std::string path) {
  constexpr int most_links = 40;
  for (int count = 0; count < most_links; ++count) {
    const Reading<std::string> next = read_link(path);
    if (!next) break;
    path = next->starts_with('/') ? *next : folder_of(path) + *next;
  }
  return resolved_path(folder_of(path) + ".").append("/").append(file_name_of(path));
}

std::string anchored_path(const std::string& path) { return path.starts_with('/') ? path : "./" + path; }

std::vector<std::string> spare_folders() {
  return {environment_variable("TMPDIR").value_or(""), "/tmp", "/var/tmp", environment_variable("HOME").value_or("")};
}

}  // namespace gpufacts
