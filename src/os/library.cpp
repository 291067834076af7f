#include "os/library.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include <cstdint>
#include <span>

#include "os/files.hpp"

namespace gpufacts {

Library::Library(const char* name, int flags) : handle_(dlopen(name, flags | RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ != nullptr) return;
  const char* message = dlerror();
  error_ = message != nullptr ? message : "not loaded";
}

Library Library::load(const char* name) { return {name, 0}; }

Library Library::if_loaded(const char* name) { return {name, RTLD_NOLOAD}; }

std::string Library::path() const {
  link_map* map = nullptr;
  if (handle_ == nullptr || dlinfo(handle_, RTLD_DI_LINKMAP, &map) != 0) return "";
  return resolved_path(map->l_name);
}

void Library::prefer_huge_pages() const {
  link_map* map = nullptr;
  if (handle_ == nullptr || dlinfo(handle_, RTLD_DI_LINKMAP, &map) != 0) return;
  const auto advise = [](dl_phdr_info* library, std::size_t /*size*/, void* wanted) {
    if (library->dlpi_addr != static_cast<link_map*>(wanted)->l_addr) return 0;
    constexpr std::uintptr_t huge_page = 2U << 20U;
    for (const ElfW(Phdr) & segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
      const std::uintptr_t start = library->dlpi_addr + segment.p_vaddr;
      const std::uintptr_t first = (start + segment.p_filesz + huge_page - 1) / huge_page * huge_page;
      const std::uintptr_t end = (start + segment.p_memsz) / huge_page * huge_page;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
      if (segment.p_type == PT_LOAD && first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_HUGEPAGE);
    }
    return 1;
  };
  dl_iterate_phdr(advise, map);
}

void* Library::symbol(const char* name) const { return handle_ != nullptr ? dlsym(handle_, name) : nullptr; }

}  // namespace gpufacts
