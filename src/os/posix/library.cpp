#include "os/library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdint>
#include <gpufacts/error.hpp>
#include <span>

#include "os/environment.hpp"
#include "os/files.hpp"
#include "os/huge_pages.hpp"
#include "os/threads.hpp"

namespace gpufacts {
namespace {

constexpr std::uintptr_t small_page = 4U << 10U;

/// They stay valid, since no library is unloaded.
std::span<const ElfW(Phdr)> segments_of(const link_map& library) {
  struct Search {
    ElfW(Addr) address;
    std::span<const ElfW(Phdr)> segments;
  } search{library.l_addr, {}};
  const auto look_at = [](dl_phdr_info* loaded, std::size_t /*size*/, void* data) {
    auto& wanted = *static_cast<Search*>(data);
    if (loaded->dlpi_addr != wanted.address) return 0;
    wanted.segments = {loaded->dlpi_phdr, loaded->dlpi_phnum};
    return 1;
  };
  dl_iterate_phdr(look_at, &search);
  return search.segments;
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
unsigned char* byte_at(std::uintptr_t address) { return reinterpret_cast<unsigned char*>(address); }

/// Adding zero atomically brings a page in without changing it, even while the library writes there.
/// MADV_POPULATE_WRITE would be plainer, but in a second thread it gains nothing.
void touch_pages(std::uintptr_t start, std::uintptr_t end) {
  for (std::uintptr_t address = start; address < end; address += small_page) {
    // Without volatile, a compiler may turn this into a mere read.
    __atomic_fetch_add(static_cast<volatile unsigned char*>(byte_at(address)), 0, __ATOMIC_RELAXED);
  }
}

void prepare_pages(std::uintptr_t start, std::uintptr_t end) try {
  const std::uintptr_t huge_start = (start + huge_page - 1) / huge_page * huge_page;
  const std::uintptr_t huge_end = end / huge_page * huge_page;
  if (huge_start >= huge_end) return;
  prefer_huge_pages(byte_at(huge_start), huge_end - huge_start);
  start_detached(name_of_workers, [=] {
    touch_pages(huge_start, huge_end);
    touch_pages(start, huge_start);
    touch_pages(huge_end, end);
  });
} catch (const Error&) {
  // Without the thread, the library is only a little slower.
}

}  // namespace

const char* const nvml_file = "libnvidia-ml.so.1";
const char* const cuda_file = "libcuda.so.1";

std::vector<std::string> cuda_runtime_files() {
  std::vector<std::string> names{"libcudart.so", "libcudart.so.14", "libcudart.so.13", "libcudart.so.12",
                                 "libcudart.so.11.0"};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto toolkit = environment_variable(variable)) names.push_back(*toolkit + "/lib64/libcudart.so");
  }
  names.emplace_back("/usr/local/cuda/lib64/libcudart.so");
  return names;
}

Library::Library(const char* name, int flags) : handle_(dlopen(name, flags | RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ != nullptr) return;
  const char* message = dlerror();
  error_ = message != nullptr ? message : "not loaded";
  is_absent_ = error_.starts_with(std::string(name) + ": cannot open");
}

Library Library::load(const char* name) { return {name, 0}; }

Library Library::if_loaded(const char* name) { return {name, RTLD_NOLOAD}; }

std::string Library::path() const {
  link_map* map = nullptr;
  if (handle_ == nullptr || dlinfo(handle_, RTLD_DI_LINKMAP, &map) != 0) return "";
  return resolved_path(map->l_name);
}

void Library::prepare_static_data() const {
  link_map* map = nullptr;
  if (handle_ == nullptr || dlinfo(handle_, RTLD_DI_LINKMAP, &map) != 0) return;
  // Starting a thread inside the loader's callback would deadlock with another thread's dlopen.
  for (const ElfW(Phdr) & segment : segments_of(*map)) {
    const std::uintptr_t start = map->l_addr + segment.p_vaddr;
    const bool is_writable_data = segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0;
    if (is_writable_data) prepare_pages(start + segment.p_filesz, start + segment.p_memsz);
  }
}

void* Library::symbol(const char* name) const { return handle_ != nullptr ? dlsym(handle_, name) : nullptr; }

}  // namespace gpufacts
