#include "os/processes.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "os/files.hpp"
#include "os/posix/procfs.hpp"

namespace gpufacts {
namespace {

// Kernel threads show only in the host's /proc.
bool shows_host_processes() { return read_line(system_path("/proc/2/comm")) == std::string("kthreadd"); }

std::string folder_of_process(std::int64_t pid) { return system_path("/proc/" + std::to_string(pid)); }

// Drivers differ in whether they translate PIDs for a container, so a number alone proves nothing there.
std::optional<Missing> why_unidentified(std::int64_t pid) {
  if (is_in_child_namespace()) {
    const Reading<bool> uses_gpu = has_gpu_open(pid);
    if (uses_gpu.is(Reason::no_permission))
      return shows_host_processes() ? std::nullopt : std::optional(uses_gpu.missing());
    if (!uses_gpu.value_or(false)) return Missing{Reason::other_namespace};
  }
  struct stat status {};
  if (stat(folder_of_process(pid).c_str(), &status) != 0)
    return Missing{Reason::no_data, "the process is hidden or has ended"};
  return std::nullopt;
}

Reading<UserId> owner(const std::string& status) {
  for (const std::string_view line : split(status, '\n')) {
    const auto columns = split(line, '\t');
    if (columns[0] != "Uid:" || columns.size() < 2) continue;
    if (parse_integer(columns[1])) return UserId{std::string(columns[1])};
  }
  return Reason::no_data;
}

/// Each with a NUL after it. They are cut only once they are masked, as a cut URL no longer shows its password as one.
Reading<std::string> arguments_in(const std::string& folder) {
  constexpr std::size_t longest_command = 4096;
  Reading<std::string> arguments = read_file(folder + "/cmdline");
  if (arguments.value_or("").empty()) arguments = read_line(folder + "/comm");
  return arguments.map([&](const std::string& all) { return mask_secrets(all).substr(0, longest_command); });
}

/// Columns are numbered as in proc(5). The second, the name in brackets, may hold anything.
enum StatColumn : std::size_t {
  parent_pid = 4,
  user_time = 14,
  system_time = 15,
  thread_count = 20,
  start_time = 22,
  resident_pages = 24,
  wait_status = 52
};

class StatLine {
 public:
  explicit StatLine(std::string_view stat) : after_name_(split(trim(stat.substr(stat.rfind(')') + 1)), ' ')) {}

  std::optional<std::int64_t> operator[](StatColumn column) const {
    return column - 3 < after_name_.size() ? parse_integer(after_name_[column - 3]) : std::nullopt;
  }

 private:
  std::vector<std::string_view> after_name_;
};

}  // namespace

Reading<ProcessUse> procfs::use_in(const std::string& stat) {
  const StatLine line(stat);
  if (!line[start_time]) return Reason::no_data;
  const auto number = [&](StatColumn column) { return static_cast<double>(line[column].value_or(0)); };
  const auto ticks_a_second = static_cast<double>(sysconf(_SC_CLK_TCK));
  const double resident_bytes = number(resident_pages) * static_cast<double>(sysconf(_SC_PAGESIZE));
  return ProcessUse{.started = number(start_time) / ticks_a_second,
                    .cpu_seconds = (number(user_time) + number(system_time)) / ticks_a_second,
                    .resident_bytes = line[resident_pages] ? Reading<double>(resident_bytes) : Reason::no_data,
                    .threads = line[thread_count].value_or(1)};
}

std::optional<std::int64_t> procfs::parent_in(std::string_view stat) { return StatLine(stat)[parent_pid]; }

std::optional<std::int64_t> procfs::wait_status_in(std::string_view stat) { return StatLine(stat)[wait_status]; }

Reading<bool> has_gpu_open(std::int64_t pid) {
  const std::string folder = folder_of_process(pid) + "/fd/";
  return list_directory(folder).map([&](const std::vector<std::string>& descriptors) {
    return std::any_of(descriptors.begin(), descriptors.end(), [&](const std::string& descriptor) {
      // Under chroot, the path has the new root before it.
      const std::string target = read_link(folder + descriptor).value_or("");
      return contains(target, "/dev/nvidia") || target == "/dev/dxg";
    });
  });
}

Reading<ProcessUse> use_of(std::int64_t pid) { return read_file(folder_of_process(pid) + "/stat").map(procfs::use_in); }

ProcessDetails details_of(std::int64_t pid) {
  const std::string folder = folder_of_process(pid);
  if (const auto why = why_unidentified(pid)) return ProcessDetails::unknown(*why);
  const Reading<std::string> arguments = arguments_in(folder);
  const auto first_word = [](const std::string& all) { return all.substr(0, all.find('\0')); };
  const auto with_spaces = [](std::string all) {
    std::replace(all.begin(), all.end(), '\0', ' ');
    return std::string(trim(all));
  };
  const Membership membership = membership_in(read_file(folder + "/cgroup"));
  return {.name = arguments.map(first_word),
          .command = arguments.map(with_spaces),
          .user_id = user_id_of(pid),
          .started = use_of(pid).map(&ProcessUse::started),
          .membership = membership,
          .pod_names = pod_names_of(membership)};
}

bool is_in_child_namespace() {
  constexpr std::string_view initial_namespace = "pid:[4026531836]";
  const Reading<std::string> ours = read_link(system_path("/proc/self/ns/pid"));
  return ours && *ours != initial_namespace;
}

Reading<UserId> user_id_of(std::int64_t pid) { return read_file(folder_of_process(pid) + "/status").map(owner); }

std::optional<std::int64_t> parent_of(std::int64_t pid) {
  return procfs::parent_in(read_file(folder_of_process(pid) + "/stat").value_or(""));
}

bool may_hide_gpus() {
  const auto allows = [](const std::string& path, int use) { return access(system_path(path).c_str(), use) == 0; };
  if (is_in_child_namespace() || allows("/.dockerenv", F_OK) || allows("/run/.containerenv", F_OK)) return true;
  const std::vector<std::string> nodes = list_directory(system_path("/dev")).value_or({});
  return std::any_of(nodes.begin(), nodes.end(), [&](const std::string& node) {
    return node.starts_with("nvidia") && parse_integer(node.substr(6)) && !allows("/dev/" + node, R_OK);
  });
}

}  // namespace gpufacts
