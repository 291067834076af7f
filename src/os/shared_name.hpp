#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "os/file_handle.hpp"

namespace gpufacts {

/// A file's name that other tasks of a job may have been given too, here or on hosts that share the folder.
class SharedName {
 public:
  /// Notes what is there as this task starts.
  explicit SharedName(std::string path);

  /// The right to replace the file. Of tasks that ask at once, at most one has it.
  class Claim {
   public:
    explicit Claim(const SharedName& name);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

    [[nodiscard]] bool is_granted() const { return is_granted_; }

   private:
    std::string lock_;  // empty unless it is ours
    bool is_granted_ = false;
  };

  /// After each write, so that tasks which start later can tell whose the file is.
  static void sign(const std::string& path);

 private:
  /// Nothing unless it is a regular file.
  static std::optional<FileStatus> version_of(const std::string& path);
  /// The time is that of the file system's clock, which may be another host's.
  [[nodiscard]] bool is_of_another_task(double now) const;

  std::string path_;
  std::optional<FileStatus> at_start_;
};

/// Makes an empty file that has this host and process before the extension, as "p-node3-71.json" for "p.json", and
/// gives its path. Nothing, with errno, if that fails.
std::optional<std::string> create_beside(const std::string& path);

}  // namespace gpufacts
