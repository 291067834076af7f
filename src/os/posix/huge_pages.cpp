#include "os/huge_pages.hpp"

#include <sys/mman.h>

#include <memory>

namespace gpufacts {

void prefer_huge_pages(void* start, std::size_t bytes) {
  // It is only advice, so a refusal changes nothing.
  if (std::align(huge_page, huge_page, start, bytes) != nullptr)
    madvise(start, bytes - bytes % huge_page, MADV_HUGEPAGE);
}

}  // namespace gpufacts
