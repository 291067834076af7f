#include "os/thread_wait.hpp"

#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "os/files.hpp"
#include "os/local_port.hpp"
#include "os/process_memory.hpp"

namespace gpufacts {
namespace {

constexpr std::int64_t most_polled_descriptors = 64;

struct SleepingPlace {
  std::string_view part_of_name;
  Wait wait;
};
/// A thread's call is told only to whoever may read its memory, but the kernel's function also to its user.
constexpr auto sleeping_places = std::to_array<SleepingPlace>({{"futex", Wait::lock},
                                                               {"lock_inode", Wait::lock},
                                                               {"nanosleep", Wait::sleep},
                                                               {"pipe", Wait::pipe},
                                                               {"do_wait", Wait::child},
                                                               {"accept", Wait::connection},
                                                               {"sk_wait", Wait::network},
                                                               {"unix_stream", Wait::network},
                                                               {"wait_for_partner", Wait::file},
                                                               {"poll", Wait::events},
                                                               {"select", Wait::events}});

std::string thread_file(std::int64_t pid, std::int64_t thread, std::string_view name) {
  return read_line(formatted("/proc/{}/task/{}/{}", pid, thread, name)).value_or("");
}

ThreadWait wait_on_descriptor(std::int64_t pid, std::int64_t descriptor) {
  const std::string target = read_link(formatted("/proc/{}/fd/{}", pid, descriptor)).value_or("");
  if (descriptor == 0 || target.starts_with("/dev/pts/") || target.starts_with("/dev/tty")) return {Wait::input};
  if (target.starts_with("socket:")) return {Wait::network};
  if (target.starts_with("pipe:")) return {Wait::pipe};
  if (!target.starts_with('/') || target.starts_with("/dev/")) return {Wait::events};
  return {is_regular_file(formatted("/proc/{}/fd/{}", pid, descriptor)) ? Wait::disk : Wait::file, target};
}

std::string path_at(std::int64_t pid, Address address) {
  constexpr std::size_t longest_path = 256;
  std::string path;
  for (char letter = 0; path.size() < longest_path; path += letter) {
    if (!read_memory(pid, address + path.size(), std::as_writable_bytes(std::span(&letter, 1))) || letter == 0) break;
  }
  return path;
}

bool any_listens(std::int64_t pid, const std::vector<int>& descriptors) {
  const std::set<std::int64_t> listening = listening_sockets_beside(pid);
  return std::ranges::any_of(descriptors, [&](int descriptor) {
    return listening.contains(socket_behind(pid, std::to_string(descriptor)).value_or(-1));
  });
}

/// Python waits so for a socket that has a time-out.
ThreadWait wait_in_poll(std::int64_t pid, Address list, std::int64_t count) {
  if (count <= 0) return {Wait::sleep};
  std::vector<pollfd> entries(static_cast<std::size_t>(std::min(count, most_polled_descriptors)));
  if (!read_memory(pid, list, std::as_writable_bytes(std::span(entries)))) return {Wait::events};
  std::vector<int> descriptors;
  for (const pollfd& entry : entries) descriptors.push_back(entry.fd);
  if (any_listens(pid, descriptors)) return {Wait::connection};
  return count == 1 ? wait_on_descriptor(pid, descriptors.front()) : ThreadWait{Wait::events};
}

ThreadWait wait_in_epoll(std::int64_t pid, std::int64_t descriptor) {
  const std::string table = read_file(formatted("/proc/{}/fdinfo/{}", pid, descriptor)).value_or("");
  std::vector<int> descriptors;
  for (std::string_view line : split(table, '\n')) {
    if (take_word(line) == "tfd:") descriptors.push_back(static_cast<int>(parse_integer(take_word(line)).value_or(-1)));
  }
  return {any_listens(pid, descriptors) ? Wait::connection : Wait::events};
}

ThreadWait wait_in_call(std::int64_t pid, std::int64_t call, std::int64_t first, std::int64_t second) {
  switch (call) {
    case SYS_futex: return {Wait::lock};
    case SYS_flock:
    case SYS_fcntl: return {Wait::lock, wait_on_descriptor(pid, first).file};
    case SYS_nanosleep:
    case SYS_clock_nanosleep: return {Wait::sleep};
    case SYS_sched_yield: return {Wait::running};
    case SYS_openat: return {Wait::file, path_at(pid, static_cast<Address>(second))};
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_fsync:
    case SYS_fdatasync: return wait_on_descriptor(pid, first);
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_sendto:
    case SYS_sendmsg: return {Wait::network};
    case SYS_accept:
    case SYS_accept4: return {Wait::connection};
    case SYS_wait4:
    case SYS_waitid: return {Wait::child};
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll: return wait_in_poll(pid, static_cast<Address>(first), second);
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait: return wait_in_epoll(pid, first);
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6: return {first == 0 ? Wait::sleep : Wait::events};
    default: return {Wait::events};
  }
}

}  // namespace

ThreadWait wait_of(std::int64_t pid, std::int64_t thread) {
  const std::string stat = thread_file(pid, thread, "stat");
  const std::size_t name_end = stat.rfind(") ");
  const char state = name_end != std::string::npos ? stat[name_end + 2] : 'Z';
  if (state == 'Z' || state == 'X') return {Wait::exited};
  if (state == 'T' || state == 't') return {state == 'T' ? Wait::stopped : Wait::debugger};
  // NUMBER FIRST_ARGUMENT SECOND_ARGUMENT ...
  const std::string call = state == 'R' ? "running" : thread_file(pid, thread, "syscall");
  if (call == "running") return {Wait::running};
  const std::vector<std::string_view> words = split(call, ' ');
  ThreadWait found;
  if (const auto number = parse_integer(words.front()); number >= 0 && words.size() > 2) {
    found =
        wait_in_call(pid, *number, parse_integer(words[1], 16).value_or(-1), parse_integer(words[2], 16).value_or(-1));
    constexpr std::size_t timeout_of_a_futex = 4;
    found.has_timeout = number == SYS_futex && words.size() > timeout_of_a_futex && words[timeout_of_a_futex] != "0x0";
  } else {
    const std::string function = thread_file(pid, thread, "wchan");
    for (const SleepingPlace& place : sleeping_places) {
      if (found.wait == Wait::unknown && contains(function, place.part_of_name)) found.wait = place.wait;
    }
  }
  if (state == 'D') found.wait = Wait::disk;
  found.file = valid_utf8(mask_secrets(found.file));
  return found;
}

std::optional<std::int64_t> turns_of(std::int64_t pid, std::int64_t thread) {
  const std::string figures = thread_file(pid, thread, "schedstat");
  return parse_integer(split(figures, ' ').back());
}

std::optional<double> run_seconds_of(std::int64_t pid, std::int64_t thread) {
  const std::string figures = thread_file(pid, thread, "schedstat");
  const std::optional<double> nanoseconds = parse_real(split(figures, ' ').front());
  // A kernel that keeps no such figures shows 0.
  return nanoseconds > 0 ? std::optional(*nanoseconds / 1e9) : std::nullopt;
}

std::optional<std::int64_t> thread_numbered(std::int64_t pid, std::int64_t own_number) {
  std::vector<std::string> threads = list_directory(formatted("/proc/{}/task", pid)).value_or({});
  // Outside a container the numbers are equal.
  std::stable_partition(threads.begin(), threads.end(),
                        [&](const std::string& name) { return parse_integer(name) == own_number; });
  for (const std::string& name : threads) {
    const std::int64_t thread = parse_integer(name).value_or(0);
    const std::string status = thread_file(pid, thread, "status");
    for (const std::string_view line : split(status, '\n')) {
      if (line.starts_with("NSpid:") && parse_integer(split(line, '\t').back()) == own_number) return thread;
    }
  }
  return std::nullopt;
}

}  // namespace gpufacts
