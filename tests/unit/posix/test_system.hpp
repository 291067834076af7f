#pragma once

#include <dlfcn.h>
#include <gtest/gtest.h>

// What a URI would take for its own.
inline const char* const awkward_file_name = "a ?#% history.db";

inline void load_the_standin() {
  for (const char* path : {STANDIN "/nvml/libnvidia-ml.so.1", STANDIN "/cuda/libcuda.so.1"}) {
    ASSERT_NE(dlopen(path, RTLD_NOW), nullptr) << dlerror();
  }
}
