// For LD_PRELOAD: troubles of the host, each for as long as its file is in the folder $STANDIN_TROUBLES.
//   clock: the wall clock is off by the seconds that the file holds
//   disk:  writes at an offset, as SQLite makes them, find no room
//   tight: only those into a write-ahead log find room
//   slow:  such writes do not return
#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <string>

namespace {

std::ifstream trouble(const char* name) {
  const char* folder = std::getenv("STANDIN_TROUBLES");
  return folder != nullptr ? std::ifstream(std::string(folder) + "/" + name) : std::ifstream();
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const int result = real<int(clockid_t, timespec*)>("clock_gettime")(clock, time);
  if (time_t shift = 0; clock == CLOCK_REALTIME && trouble("clock") >> shift) time->tv_sec += shift;
  return result;
}

extern "C" ssize_t pwrite64(int file, const void* bytes, size_t count, off64_t offset) {
  constexpr useconds_t pause = 50'000;
  while (trouble("slow").is_open()) usleep(pause);
  const bool is_log = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file)).string().ends_with("-wal");
  if (!trouble("disk").is_open() && (is_log || !trouble("tight").is_open()))
    return real<ssize_t(int, const void*, size_t, off64_t)>("pwrite64")(file, bytes, count, offset);
  errno = ENOSPC;
  return -1;
}
