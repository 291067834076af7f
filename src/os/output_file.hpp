#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "os/file_handle.hpp"
#include "os/shared_name.hpp"

namespace gpufacts {

/// As `write_all`, but a file behind the stream first becomes as private as the histories that this process reads.
bool write_output(const FileHandle& stream, std::string_view text, std::string_view name);

/// Where a result will go: a file, a device, a pipe, or "-" for standard output.
class OutputFile {
 public:
  /// Throws a bad_input Error for whatever can be known to fail, before long work is spent. It changes no file.
  /// A FIFO must get a reader before the deadline.
  explicit OutputFile(std::string path, Deadline for_a_reader = no_deadline);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Anything else takes each write after the one before.
  [[nodiscard]] bool is_a_file() const { return !stream_.is_open(); }
  /// For a name that other tasks may have too. Where one of them writes the file first, `write` then goes beside it,
  /// and so do later writes.
  void make_way_for_other_tasks();
  /// Empty unless it has.
  [[nodiscard]] const std::string& path_beside() const { return beside_; }
  /// Whether one would overwrite the other, by whatever names.
  [[nodiscard]] bool collides_with(const OutputFile& other) const;

  /// Writes a file whole or leaves what was there, and keeps its owner, links and, unless that is too open, its mode.
  /// False if the reader of a pipe has left. Any other failure throws.
  bool write(std::string_view contents) const;
  /// For a log, which starts empty and grows with each call.
  bool append(std::string_view text);

 private:
  [[nodiscard]] std::string_view name() const;
  void check_file() const;
  void write_file(const std::string& target, std::string_view contents) const;

  std::string path_;
  std::string target_;  // behind all symbolic links
  FileHandle stream_;   // of anything but a file, and of a log
  std::optional<SharedName> shared_name_;
  // The first write settles where all go.
  mutable bool has_the_name_ = false;
  mutable std::string beside_;
};

/// For a result whose own path failed: saves it under a new name in a temporary or the home folder, and gives that
/// path.
std::optional<std::string> save_elsewhere(std::string_view intended_path, std::string_view contents);

}  // namespace gpufacts
