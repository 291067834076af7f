#pragma once

#include <cstddef>

namespace gpufacts {

/// For memory that is about to be filled. A fault for each small page can cost more than what is written there.
void prefer_huge_pages(void* start, std::size_t bytes);

}  // namespace gpufacts
