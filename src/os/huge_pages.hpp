#pragma once

#include <cstddef>

namespace gpufacts {

inline constexpr std::size_t huge_page = std::size_t{2} << 20U;

/// For memory that is about to be filled. A fault for each small page can cost more than what is written there.
void prefer_huge_pages(void* start, std::size_t bytes);

}  // namespace gpufacts
