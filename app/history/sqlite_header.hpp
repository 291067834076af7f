#pragma once

#include <cstddef>

// The start of a database's first page, as sqlite.org/fileformat.html lays it out.
namespace gpufacts::history::sqlite_header {

inline constexpr std::size_t size = 100;

inline constexpr std::size_t page_size_at = 16;
inline constexpr std::size_t write_mode_at = 18;
inline constexpr std::size_t page_count_at = 28;
inline constexpr std::size_t first_trunk_at = 32;
inline constexpr std::size_t has_page_map_at = 52;
inline constexpr std::size_t user_version_at = 60;
inline constexpr std::size_t application_id_at = 68;

inline constexpr char write_ahead_mode = 2;

}  // namespace gpufacts::history::sqlite_header
