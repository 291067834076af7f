#include "os/spawning.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/text.hpp"
#include "os/files.hpp"

namespace gpufacts {

Pipe Pipe::open() {
  std::array<int, 2> ends{-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error(ErrorCode::failed, "cannot open a pipe: " + error_text(errno));
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void keep_descriptors_from_children() {
  for (const std::string& name : list_directory("/proc/self/fd").value_or({})) {
    const auto number = static_cast<int>(parse_integer(name).value_or(0));
    if (number > STDERR_FILENO) fcntl(number, F_SETFD, FD_CLOEXEC);
  }
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace gpufacts
