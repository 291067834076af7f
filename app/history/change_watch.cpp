#include "history/change_watch.hpp"

#include <algorithm>
#include <array>

#include "history/history_file.hpp"
#include "history/log_frames.hpp"
#include "history/sqlite_header.hpp"
#include "os/file_system.hpp"

namespace gpufacts::history {
namespace {

constexpr std::int64_t smallest_page = 512;

// A table's page starts with its type.
constexpr char inner_page_type = 5;
constexpr std::size_t last_child_at = 8;
constexpr int deepest_tree = 20;
/// The header's, and a table's root that is seldom written. Neither starts with 0. After a cut during a checkpoint the
/// file can be as long as before, but has a hole there.
constexpr std::array<std::int64_t, 2> marked_pages{1, 4};

std::int64_t number_at(const FileHandle& file, std::size_t place) {
  return number_in(read_at(file, static_cast<std::int64_t>(place), 4), 0);
}

std::string page_of(const FileHandle& file, std::int64_t number, std::int64_t page_size) {
  return read_at(file, (number - 1) * page_size, static_cast<std::size_t>(page_size));
}

std::int64_t marks_in(const FileHandle& file, std::int64_t page_size) {
  return std::ranges::count_if(marked_pages, [&](std::int64_t number) {
    const std::string first = read_at(file, (number - 1) * page_size, 1);
    return !first.empty() && first.front() != 0;
  });
}

// It is the schema's first table, so only the map of pages can come before its root.
std::int64_t last_page_of_recordings(const FileHandle& file, std::int64_t page_size) {
  std::int64_t number = number_at(file, sqlite_header::has_page_map_at) != 0 ? 3 : 2;
  for (int depth = 0; depth < deepest_tree; ++depth) {
    const std::string page = page_of(file, number, page_size);
    if (std::ssize(page) < page_size || page.front() != inner_page_type) break;
    number = std::max<std::int64_t>(number_in(page, last_child_at), 1);
  }
  return number;
}

bool is_later_in(const FileHandle& log, std::int64_t number, const std::string& before, const std::string& now) {
  bool is_later = false;
  for (const LogFrame& frame : frames_in(log)) {
    if (frame.page != number) continue;
    const std::string version = read_at(log, frame.offset, now.size());
    is_later = version == now || (is_later && version != before);
  }
  return is_later;
}

}  // namespace

// A checkpoint may shorten the file too, but only to the length that its header then states.
bool ChangeWatch::is_cut(const FileHandle& file) const {
  const std::int64_t stated = number_at(file, sqlite_header::page_count_at) * page_size_;
  return was_cut_ || size_of(file) < (stated > 0 ? std::min(size_, stated) : size_) ||
         marks_in(file, page_size_) < marks_;
}

void ChangeWatch::note(const FileHandle& file) {
  was_cut_ = is_cut(file);
  size_ = size_of(file);
  page_size_ = std::max(number_in(read_at(file, sqlite_header::page_size_at, 2), 0), smallest_page);
  marks_ = marks_in(file, page_size_);
  pages_.clear();
  for (const std::int64_t number : {std::int64_t{1}, last_page_of_recordings(file, page_size_)})
    pages_[number] = page_of(file, number, page_size_);
}

bool ChangeWatch::has_changed(const FileHandle& file, const FileHandle& log) {
  if (is_cut(file)) return true;
  for (auto& [number, known] : pages_) {
    std::string now = page_of(file, number, page_size_);
    if (now != known && (now.empty() || !is_later_in(log, number, known, now))) return true;
    // The next write may begin the log anew.
    known = std::move(now);
  }
  return false;
}

}  // namespace gpufacts::history
