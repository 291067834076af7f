#pragma once

#include <gpufacts/gpufacts.h>

#include <functional>
#include <mutex>

#include "formats/json.hpp"

struct gpufacts_result {  // NOLINT(readability-identifier-naming)
  gpufacts::Json root;
  std::once_flag is_written{};
  std::string text{};
};

// What every function of the C interface shares.
namespace gpufacts::c {

/// Thrown where there is a reason in place of a value.
struct NoValue {
  std::string reason;
};

/// Turns whatever the work throws into a status and this thread's message.
gpufacts_status guarded(const std::function<void()>& work) noexcept;

template <class T>
T* needed(T* pointer, const char* name) {
  if (pointer == nullptr) throw Error(ErrorCode::bad_input, std::string(name) + " is NULL");
  return pointer;
}

/// Makes a new handle, and leaves NULL on failure.
template <class Handle, class Make>
gpufacts_status create(Handle** handle, Make make) noexcept {
  return guarded([&] {
    *needed(handle, "the output pointer") = nullptr;
    *handle = new Handle{make()};
  });
}

}  // namespace gpufacts::c
