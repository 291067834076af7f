#include "os/other_threads.hpp"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/format.hpp"
#include "os/files.hpp"

namespace gpufacts {
namespace {

constexpr const char* folder_of_threads = "/proc/self/task";
constexpr std::size_t links_of_an_empty_folder = 2;

/// Unlike a listing, it is of one instant, and takes only a microsecond. Zero without /proc.
std::size_t own_thread_count() {
  struct stat folder {};
  const bool is_told = stat(folder_of_threads, &folder) == 0 && folder.st_nlink > links_of_an_empty_folder;
  return is_told ? folder.st_nlink - links_of_an_empty_folder : 0;
}

}  // namespace

void OtherThreads::list_helpers() {
  helpers_.clear();
  count_when_listed_ = own_thread_count();
  int others = 0;
  for (const std::string& thread : list_directory(folder_of_threads).value_or({})) {
    if (is_helper_(read_line(formatted("{}/{}/comm", folder_of_threads, thread)).value_or(""))) {
      helpers_.push_back(std::stoll(thread));
    } else if (++others > 1) {
      return;
    }
  }
}

bool OtherThreads::helpers_are_alive() const {
  const pid_t process = getpid();
  return std::ranges::all_of(helpers_,
                             [&](std::int64_t thread) { return syscall(SYS_tgkill, process, thread, 0) == 0; });
}

// Helpers that were listed before the count, and are alive after it, were among the counted.
bool OtherThreads::are_all_helpers() {
  const std::size_t count = own_thread_count();
  if (count == count_when_listed_ && helpers_are_alive()) return count == helpers_.size() + 1;
  list_helpers();
  return own_thread_count() == helpers_.size() + 1 && helpers_are_alive();
}

}  // namespace gpufacts
