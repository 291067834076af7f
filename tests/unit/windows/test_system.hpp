#pragma once

#include <cstdlib>

#include "os/library.hpp"

// What a URI would take for its own. Windows allows no `?` in a name.
inline const char* const awkward_file_name = "a #% history.db";

// It lies in the system's folder.
inline void load_the_standin() {
  for (const char* name : {gpufacts::nvml_file, gpufacts::cuda_file}) gpufacts::Library::load(name);
}

inline int setenv(const char* name, const char* value, int /*replaces*/) { return _putenv_s(name, value); }
inline int unsetenv(const char* name) { return _putenv_s(name, ""); }
