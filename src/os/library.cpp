#include "os/library.hpp"

#include <dlfcn.h>
#include <link.h>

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

void* Library::symbol(const char* name) const { return handle_ != nullptr ? dlsym(handle_, name) : nullptr; }

}  // namespace gpufacts
