#include "os/task_marks.hpp"

#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "os/posix/procfs.hpp"

namespace gpufacts {
namespace {

constexpr const char* signature_attribute = "user.gpufacts.task";
constexpr int most_wrappers_of_a_task = 16;

}  // namespace

std::string signature_on(const std::string& path) {
  std::array<char, 256> text{};
  const ssize_t size = getxattr(path.c_str(), signature_attribute, text.data(), text.size());
  return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

// Without extended attributes, a task that runs gpufacts twice takes its own first file for another task's.
void put_signature_on(const std::string& path, const std::string& signature) {
  setxattr(path.c_str(), signature_attribute, signature.data(), signature.size(), 0);
}

std::optional<Launcher> launcher_of(const std::string& rank) {
  std::int64_t pid = getppid();
  for (int depth = 0;; ++depth) {
    const Reading<std::string> stat = read_file(formatted("/proc/{}/stat", pid));
    if (!stat) return std::nullopt;
    const std::string environment = read_file(formatted("/proc/{}/environ", pid)).value_or("");
    const std::int64_t parent = procfs::parent_in(*stat).value_or(0);
    if (contains('\0' + environment, '\0' + rank + '\0') && parent > 0 && depth < most_wrappers_of_a_task) {
      pid = parent;
      continue;
    }
    const Reading<ProcessUse> use = procfs::use_in(*stat);
    timespec now{};
    if (!use || clock_gettime(CLOCK_BOOTTIME, &now) != 0) return std::nullopt;
    return Launcher{.name = formatted("{}.{}.{} ", host_names().value_or(HostNames()).host, pid, use->started),
                    .seconds_since_start =
                        static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec) - use->started};
  }
}

}  // namespace gpufacts
