#include "os/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <system_error>

#include "base/text.hpp"
#include "os/descriptor.hpp"

namespace gpufacts {
namespace {

Missing missing_for(int error_number) {
  if (error_number == EACCES || error_number == EPERM) return {Reason::no_permission};
  if (error_number == ENOENT) return {Reason::not_supported};
  return {Reason::no_data, error_text(error_number)};
}

}  // namespace

std::string system_path(std::string_view path) {
  const char* root = std::getenv("GPUFACTS_SYSROOT");
  return std::string(root != nullptr ? root : "").append(path);
}

Reading<std::string> read_file(const std::string& path, std::size_t most_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file.is_open()) return missing_for(errno);
  std::string text;
  std::array<char, 16384> block;
  ssize_t got = 0;
  while (text.size() < most_bytes &&
         (got = read(file.number(), block.data(), std::min(block.size(), most_bytes - text.size()))) > 0) {
    text.append(block.data(), static_cast<std::size_t>(got));
  }
  if (got < 0) return missing_for(errno);
  return text;
}

Reading<std::string> read_line(const std::string& path) {
  return read_file(path).map([](const std::string& text) { return std::string(trim(text)); });
}

Reading<std::string> read_link(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t length = readlink(path.c_str(), target.data(), target.size());
  if (length < 0) return missing_for(errno);
  return std::string(target.data(), static_cast<std::size_t>(length));
}

Reading<std::vector<std::string>> list_directory(const std::string& path) {
  DIR* directory = opendir(path.c_str());
  if (directory == nullptr) return missing_for(errno);
  std::vector<std::string> names;
  while (const dirent* entry = readdir(directory)) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  closedir(directory);
  std::sort(names.begin(), names.end());
  return names;
}

bool is_regular_file(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

bool is_database(const std::string& path) {
  return is_regular_file(path) && read_file(path, sqlite_signature.size()) == std::string(sqlite_signature);
}

std::optional<std::size_t> file_size(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? std::optional(static_cast<std::size_t>(status.st_size)) : std::nullopt;
}

int why_unopenable(const std::string& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)).is_open() ? 0 : errno;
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
  return resolved_path(folder_of(path) + ".").append("/").append(base_name(path));
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

std::string error_text(int error_number) { return std::generic_category().message(error_number); }

}  // namespace gpufacts
