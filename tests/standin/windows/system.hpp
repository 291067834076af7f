// What the stand-in driver does in Windows' own way.
#pragma once

#include <unistd.h>

#include <fstream>
#include <mutex>

// The macros of windows.h would take names from the stand-in.
extern "C" __declspec(dllimport) unsigned long GetCurrentThreadId();

namespace standin {

inline int own_thread_id() { return static_cast<int>(GetCurrentThreadId()); }
inline void around_forks(void (*)(), void (*)()) {}

/// The C runtime seeks before it writes, so two threads would overwrite each other.
inline bool append_to(const char* path, const std::string& text) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  return static_cast<bool>(std::ofstream(path, std::ios::app | std::ios::binary) << text);
}

inline void start_profiler(const char*) {}

}  // namespace standin

// Each export jumps through a pointer. So no scenario can take a symbol away here.
#define STANDIN_EXPORT(Api, name, ...)                                                                     \
  __attribute__((used)) static const decltype(&name) target_of_##name asm("target_of_" #name) =            \
      standin::entry_point<Api>([] { return #name; }, __VA_ARGS__, static_cast<decltype(&name)>(nullptr)); \
  asm(".text\n.globl " #name "\n" #name ": jmp *target_of_" #name                                          \
      "(%rip)\n.section .drectve\n.ascii \" -export:" #name "\"\n.text")
