#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "os/file_handle.hpp"

// Reads a write-ahead log as sqlite.org/fileformat.html describes it, for what SQLite does not tell.
namespace gpufacts::history {

/// One version of a page. Pages count from 1.
struct LogFrame {
  std::int64_t page;
  /// Of the page's bytes in the log.
  std::int64_t offset;
};

/// It changes whenever SQLite begins the log anew. Empty without a log.
std::string generation_of(const FileHandle& log);
/// Those that were committed in this generation, oldest first.
std::vector<LogFrame> frames_in(const FileHandle& log);

}  // namespace gpufacts::history
