#include "os/huge_pages.hpp"

namespace gpufacts {

// Windows gives large pages only to accounts with a special right.
void prefer_huge_pages(void* /*start*/, std::size_t /*bytes*/) {}

}  // namespace gpufacts
