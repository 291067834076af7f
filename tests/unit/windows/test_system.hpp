#pragma once

#include <cstdlib>

#include "os/library.hpp"

// It lies in the system's folder.
inline void load_the_standin() {
  for (const char* name : {gpufacts::nvml_file, gpufacts::cuda_file}) gpufacts::Library::load(name);
}

inline int setenv(const char* name, const char* value, int /*replaces*/) { return _putenv_s(name, value); }
inline int unsetenv(const char* name) { return _putenv_s(name, ""); }
