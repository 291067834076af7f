#include "os/host.hpp"

#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace gpufacts {

std::optional<HostNames> host_names() {
  utsname names{};
  if (uname(&names) != 0) return std::nullopt;
  return HostNames{.host = names.nodename, .kernel = names.release, .architecture = names.machine};
}

std::string program_name() { return program_invocation_short_name; }

std::int64_t own_pid() { return getpid(); }

std::int64_t own_user_id() { return getuid(); }

std::string user_name(std::int64_t user_id) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> buffer;
  getpwuid_r(static_cast<uid_t>(user_id), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(user_id);
}

void exit_at_once(int status) { _exit(status); }

}  // namespace gpufacts
