#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

// Open files. Wherever one of these calls fails, errno says why, on Windows too.
namespace gpufacts {

/// Owns an open file, pipe or socket, or nothing after a failed open.
class FileHandle {
 public:
  explicit FileHandle(int number = -1) : number_(number) {}
  FileHandle(FileHandle&& other) noexcept : number_(other.release()) {}
  FileHandle& operator=(FileHandle&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileHandle();

  [[nodiscard]] bool is_open() const { return number_ >= 0; }
  /// For the system's own calls: a descriptor, or a handle of Windows, which has only 32 significant bits.
  [[nodiscard]] int number() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

enum class Opening : std::uint8_t {
  read,
  read_without_waiting,  ///< Not even for a FIFO's writer.
  write,
  write_device,
  write_fifo,  ///< It fails with ENXIO while nothing reads it.
  create,      ///< It fails with EEXIST if the file is there.
  write_or_create,
  read_write_or_create,
};
enum class Audience : std::uint8_t { usual, owner_only };
/// The audience is that of a file which this makes. No child inherits the handle.
FileHandle open_file(const std::string& path, Opening opening, Audience audience = Audience::usual);

struct FileStatus {
  enum class Kind : std::uint8_t { regular, fifo, other };
  Kind kind;
  /// Its disk, and its number there.
  std::pair<std::uint64_t, std::uint64_t> identity;
  std::int64_t size;
  std::int64_t modified_nanoseconds;

  bool operator==(const FileStatus&) const = default;
};
std::optional<FileStatus> status_of(const std::string& path);
std::optional<FileStatus> status_of(const FileHandle& file);

/// How many bytes it got, which is 0 at the end.
std::optional<std::size_t> read_some(const FileHandle& file, std::span<char> buffer);
bool truncate_file(const FileHandle& file, std::int64_t size);
/// Waits until the disk has what was written.
bool flush_to_disk(const FileHandle& file);
/// It replaces any file of that name in one step.
bool rename_file(const std::string& from, const std::string& to);
bool remove_file(const std::string& path);

}  // namespace gpufacts
