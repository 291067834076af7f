// What the stand-in driver does in Linux's own way.
#pragma once

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <string>

namespace standin {

inline int own_thread_id() { return gettid(); }

inline void around_forks(void (*before)(), void (*after)()) { pthread_atfork(before, after, after); }

inline bool append_to(const char* path, const std::string& text) {
  const int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
  const bool is_written = file >= 0 && write(file, text.data(), text.size()) >= 0;
  close(file);
  return is_written;
}

inline void start_profiler(const char* path) {
  if (void* library = dlopen(path, RTLD_NOW)) reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))();
}

}  // namespace standin

// The loader asks the resolver at each dlsym, so that a scenario can take a symbol away.
#define STANDIN_EXPORT(Api, name, ...)                                                                          \
  extern "C" __attribute__((visibility("hidden"))) decltype(&name) resolve_##name() {                           \
    if (standin::is_absent(#name)) return nullptr;                                                              \
    return standin::entry_point<Api>([] { return #name; }, __VA_ARGS__, static_cast<decltype(&name)>(nullptr)); \
  }                                                                                                             \
  extern "C" decltype(name) name __attribute__((ifunc("resolve_" #name)))
