#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "os/file_handle.hpp"

namespace gpufacts::history {

/// Notices that another program has cut a history short, as logrotate's copytruncate does, or copied over it. SQLite
/// would go on from its cache and its log, into a file that nobody can read.
class ChangeWatch {
 public:
  /// Call it after each of our own writes to the file.
  void note(const FileHandle& file);
  /// Pages that an SQL client has copied from the log are no change.
  bool has_changed(const FileHandle& file, const FileHandle& log);

 private:
  [[nodiscard]] bool is_cut(const FileHandle& file) const;

  std::int64_t size_ = 0;
  std::int64_t page_size_ = 0;
  /// By number: the header's, and the one with the last recorded second, which no other history or backup shares.
  std::map<std::int64_t, std::string> pages_;
  std::int64_t marks_ = 0;
  bool was_cut_ = false;
};

}  // namespace gpufacts::history
