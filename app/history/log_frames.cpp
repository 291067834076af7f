#include "history/log_frames.hpp"

#include "history/history_file.hpp"
#include "os/file_system.hpp"

namespace gpufacts::history {
namespace {

constexpr std::int64_t log_header_size = 32;
constexpr std::size_t page_size_in_a_log_at = 8;
constexpr std::int64_t salt_in_a_log_at = 16;
constexpr std::size_t salt_size = 8;

constexpr std::int64_t frame_header_size = 24;
constexpr std::size_t commit_mark_at = 4;
constexpr std::size_t salt_in_a_frame_at = 8;

}  // namespace

std::string generation_of(const FileHandle& log) {
  return log.is_open() ? read_at(log, salt_in_a_log_at, salt_size) : "";
}

std::vector<LogFrame> frames_in(const FileHandle& log) {
  const std::string header = log.is_open() ? read_at(log, 0, log_header_size) : "";
  if (std::ssize(header) < log_header_size) return {};
  const std::int64_t frame_size = frame_header_size + number_in(header, page_size_in_a_log_at);
  const std::int64_t end = size_of(log);
  std::vector<LogFrame> frames;
  std::size_t committed = 0;
  for (std::int64_t start = log_header_size; start + frame_size <= end; start += frame_size) {
    const std::string frame = read_at(log, start, frame_header_size);
    if (std::ssize(frame) < frame_header_size ||
        frame.compare(salt_in_a_frame_at, salt_size, header, salt_in_a_log_at, salt_size) != 0)
      break;
    frames.push_back({number_in(frame, 0), start + frame_header_size});
    if (number_in(frame, commit_mark_at) != 0) committed = frames.size();
  }
  frames.resize(committed);
  return frames;
}

}  // namespace gpufacts::history
