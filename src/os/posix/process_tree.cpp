#include "os/process_tree.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/files.hpp"
#include "os/posix/procfs.hpp"
#include "os/processes.hpp"

// Processes that we follow are in the real /proc, whatever stands in for the machine's.
namespace gpufacts {
namespace {

std::optional<ProcessTree::Member> member_at(std::int64_t pid) {
  const std::string stat = read_file(formatted("/proc/{}/stat", pid)).value_or("");
  const auto parent = procfs::parent_in(stat);
  const Reading<ProcessUse> use = procfs::use_in(stat);
  const std::size_t name_start = stat.find('(') + 1;
  const std::size_t name_end = stat.rfind(')');
  if (!parent || !use || name_end == std::string::npos) return std::nullopt;
  return ProcessTree::Member{.parent = *parent,
                             .name = stat.substr(name_start, name_end - name_start),
                             .waits_for_disk = stat.substr(name_end).starts_with(") D"),
                             .has_exited = stat.substr(name_end).starts_with(") Z"),
                             .threads = use->threads,
                             .started = use->started,
                             .cpu_seconds = use->cpu_seconds};
}

}  // namespace

ProcessTree::Members ProcessTree::all_but(const std::set<std::int64_t>& known, std::set<std::int64_t>& present) {
  Members members;
  for (const std::string& name : list_directory("/proc").value_or({})) {
    const auto pid = parse_integer(name);
    if (!pid) continue;
    present.insert(*pid);
    if (const auto member = known.contains(*pid) ? std::nullopt : member_at(*pid)) members[*pid] = *member;
  }
  return members;
}

void ProcessTree::add_transfers(std::int64_t pid, Member& member) {
  const std::string text = read_file(formatted("/proc/{}/io", pid)).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    const auto bytes = [&] { return parse_real(line.substr(line.find(' ') + 1)).value_or(0); };
    if (line.starts_with("rchar:")) member.bytes_read = bytes();
    if (line.starts_with("wchar:")) member.bytes_written = bytes();
  }
}

Reading<std::string> ProcessTree::text_of(std::int64_t pid, std::string_view file) {
  constexpr std::size_t largest_environment = 4U << 20U;
  return read_file(formatted("/proc/{}/{}", pid, file), largest_environment);
}

bool ProcessTree::has_thread_named(std::int64_t pid, std::string_view start_of_name) {
  const std::string folder = formatted("/proc/{}/task", pid);
  return std::ranges::any_of(list_directory(folder).value_or({}), [&](const std::string& thread) {
    return read_line(formatted("{}/{}/comm", folder, thread)).value_or("").starts_with(start_of_name);
  });
}

int ProcessTree::usable_cores(const std::set<std::int64_t>& pids) {
  cpu_set_t all{};
  for (const std::int64_t pid : pids) {
    cpu_set_t allowed;
    if (sched_getaffinity(static_cast<pid_t>(pid), sizeof allowed, &allowed) == 0) CPU_OR(&all, &all, &allowed);
  }
  const long cores = CPU_COUNT(&all) > 0 ? CPU_COUNT(&all) : sysconf(_SC_NPROCESSORS_ONLN);
  // A container sees its own group at the root: "QUOTA PERIOD", where the quota may be "max".
  const std::string limit = read_line("/sys/fs/cgroup/cpu.max").value_or("");
  const std::vector<std::string_view> words = split(limit, ' ');
  const auto quota = words.size() == 2 ? parse_real(words[0]) : std::nullopt;
  const double period = quota ? parse_real(words[1]).value_or(0) : 0;
  return static_cast<int>(period > 0 ? std::clamp(std::lround(*quota / period), 1L, cores) : cores);
}

}  // namespace gpufacts
