// For LD_PRELOAD: troubles of the host, each for as long as its file is in the folder $STANDIN_TROUBLES.
//   clock:    the wall clock is off by the seconds that the file holds
//   disk:     writes at an offset, as SQLite makes them, find no room
//   tight:    only those into a write-ahead log find room
//   slow:     such writes do not return
//   capacity: each folder is a disk of so many bytes; a write that finds it full makes the file "filled"
//   quota:    the disk does not state that capacity
//   type:     every file system has the magic number that the file holds, in hexadecimal
//   forgets:  the kernel is older than 6.15, and tells nothing through a pidfd
//   flushes:  no trouble; each flush of a write-ahead log adds a byte to it
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

namespace {

constexpr long block_size = 512;

std::string path_of_trouble(const char* name) {
  const char* folder = std::getenv("STANDIN_TROUBLES");
  return folder != nullptr ? std::string(folder) + "/" + name : "";
}

std::ifstream trouble(const char* name) { return std::ifstream(path_of_trouble(name)); }

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

std::filesystem::path path_of(int file) {
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file));
}

bool is_log(int file) { return path_of(file).string().ends_with("-wal"); }

std::optional<long> free_bytes_beside(int file) {
  long bytes = 0;
  if (!(trouble("capacity") >> bytes)) return std::nullopt;
  for (const auto& entry : std::filesystem::directory_iterator(path_of(file).parent_path())) {
    struct stat status {};
    if (stat(entry.path().c_str(), &status) == 0) bytes -= status.st_blocks * block_size;
  }
  return std::max(bytes, 0L);
}

bool is_allocated(int file, long length, off64_t offset) {
  struct stat status {};
  // The second is for what was reserved beyond the file's end.
  return lseek(file, offset, SEEK_HOLE) >= offset + length ||
         (fstat(file, &status) == 0 && offset >= status.st_size && status.st_blocks * block_size >= offset + length);
}

bool fills_the_disk(int file, size_t count, off64_t offset) {
  const auto length = static_cast<long>(count);
  if (free_bytes_beside(file).value_or(length) >= length || is_allocated(file, length, offset)) return false;
  std::ofstream(path_of_trouble("filled")).flush();
  return true;
}

int flush(const char* function, int file) {
  if (trouble("flushes").is_open() && is_log(file)) std::ofstream(path_of_trouble("flushes"), std::ios::app) << '.';
  return real<int(int)>(function)(file);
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
  const bool is_full =
      trouble("disk").is_open() || (trouble("tight").is_open() && !is_log(file)) || fills_the_disk(file, count, offset);
  if (!is_full) return real<ssize_t(int, const void*, size_t, off64_t)>("pwrite64")(file, bytes, count, offset);
  errno = ENOSPC;
  return -1;
}

extern "C" int fallocate(int file, int mode, off_t offset, off_t length) {
  const bool is_full =
      (mode & FALLOC_FL_PUNCH_HOLE) == 0 && (trouble("disk").is_open() || trouble("tight").is_open() ||
                                             fills_the_disk(file, static_cast<size_t>(length), offset));
  if (!is_full) return real<int(int, int, off_t, off_t)>("fallocate")(file, mode, offset, length);
  errno = ENOSPC;
  return -1;
}

extern "C" int fstatvfs(int file, struct statvfs* disk) noexcept {
  const int result = real<int(int, struct statvfs*)>("fstatvfs")(file, disk);
  if (const auto bytes = free_bytes_beside(file); bytes && result == 0 && !trouble("quota").is_open())
    disk->f_bfree = disk->f_bavail = static_cast<unsigned long>(*bytes) / disk->f_frsize;
  return result;
}

extern "C" int statfs(const char* path, struct statfs* disk) noexcept {
  const int result = real<int(const char*, struct statfs*)>("statfs")(path, disk);
  if (decltype(disk->f_type) magic = 0; trouble("type") >> std::hex >> magic) disk->f_type = magic;
  return result;
}

extern "C" int ioctl(int file, unsigned long request, ...) noexcept {
  std::va_list more;
  va_start(more, request);
  void* argument = va_arg(more, void*);
  va_end(more);
  const bool is_unknown = file >= 0 && trouble("forgets").is_open() && path_of(file).string().ends_with("[pidfd]");
  if (!is_unknown) return real<int(int, unsigned long, ...)>("ioctl")(file, request, argument);
  errno = ENOTTY;
  return -1;
}

extern "C" int fsync(int file) { return flush("fsync", file); }
extern "C" int fdatasync(int file) { return flush("fdatasync", file); }
