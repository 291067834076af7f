#include "os/host.hpp"

#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include <numeric>

#include "base/text.hpp"
#include "os/files.hpp"

namespace gpufacts {
namespace {

/// Both files have what is needed in their first lines.
constexpr std::size_t bytes_of_first_lines = 256;

Reading<std::vector<double>> numbers_after(std::string_view label, const Reading<std::string>& text) {
  if (!text) return text.missing();
  for (const std::string_view line : split(*text, '\n')) {
    if (!line.starts_with(label)) continue;
    std::vector<double> numbers;
    for (const std::string_view word : split(line, ' ')) {
      if (const auto number = parse_real(word)) numbers.push_back(*number);
    }
    if (!numbers.empty()) return numbers;
  }
  return Reason::no_data;
}

}  // namespace

const OperatingSystem this_system = OperatingSystem::posix;

std::optional<HostNames> host_names() {
  utsname names{};
  if (uname(&names) != 0) return std::nullopt;
  return HostNames{.host = names.nodename, .kernel = names.release, .architecture = names.machine};
}

std::string program_name() { return program_invocation_short_name; }

std::int64_t own_pid() { return getpid(); }

UserId own_user_id() { return {std::to_string(getuid())}; }

bool is_the_system(const UserId& user) { return user.text == "0"; }

std::string user_name(const UserId& user) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> buffer;
  getpwuid_r(static_cast<uid_t>(parse_integer(user.text).value_or(-1)), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->pw_name : user.text;
}

Reading<CpuTimes> cpu_times() {
  // The columns after these repeat parts of them.
  enum Column { idle = 3, waiting_for_disk = 4, count = 8 };
  const auto ticks = numbers_after("cpu ", read_file(system_path("/proc/stat"), bytes_of_first_lines));
  if (!ticks) return ticks.missing();
  if (ticks->size() < count) return Reason::no_data;
  const double all = std::accumulate(ticks->begin(), ticks->begin() + count, 0.0);
  return CpuTimes{.busy = all - ticks->at(idle) - ticks->at(waiting_for_disk), .all = all};
}

HostMemory host_memory() {
  const Reading<std::string> memory = read_file(system_path("/proc/meminfo"), bytes_of_first_lines);
  const auto bytes = [&](std::string_view label) {
    return numbers_after(label, memory).map([](const std::vector<double>& kibibytes) { return 1024 * kibibytes[0]; });
  };
  return {.total = bytes("MemTotal:"), .available = bytes("MemAvailable:")};
}

void exit_at_once(int status) { _exit(status); }

}  // namespace gpufacts
