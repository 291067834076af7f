#include "os/posix/spawning.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/text.hpp"
#include "os/files.hpp"
#include "os/piped_child.hpp"

namespace gpufacts {

Pipe Pipe::open() {
  std::array<int, 2> ends{-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error(ErrorCode::failed, "cannot open a pipe: " + error_text(errno));
  return {FileHandle(ends[0]), FileHandle(ends[1])};
}

void keep_descriptors_from_children() {
  for (const std::string& name : list_directory("/proc/self/fd").value_or({})) {
    const auto number = static_cast<int>(parse_integer(name).value_or(0));
    if (number > STDERR_FILENO) fcntl(number, F_SETFD, FD_CLOEXEC);
  }
}

int spawn(Launch launch, int& pid) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (std::size_t stream = 0; stream < launch.streams.size(); ++stream)
    posix_spawn_file_actions_adddup2(&actions, launch.streams.at(stream), static_cast<int>(stream));

  sigset_t none;
  sigemptyset(&none);
  sigset_t by_default = none;
  for (const int number : launch.default_signals) sigaddset(&by_default, number);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &by_default);
  const int session = launch.in_own_session ? POSIX_SPAWN_SETSID : 0;
  posix_spawnattr_setflags(&attributes, static_cast<short>(session | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK));

  const std::vector<char*> words = pointers_to(launch.command);
  const std::array<char*, 1> no_environment{nullptr};
  const int error = posix_spawnp(&pid, words[0], &actions, &attributes, words.data(),
                                 launch.inherits_environment ? environ : no_environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace gpufacts
