#pragma once

#include <cstdint>

namespace gpufacts {

/// What the kernel says that a thread waits for.
enum class Wait : std::uint8_t {
  unknown,
  running,
  lock,
  sleep,
  file,  ///< For it to open.
  disk,
  network,
  connection,  ///< For a client.
  events,      ///< On several descriptors at once.
  pipe,
  input,  ///< From a terminal or the standard input.
  child,
  stopped,
  debugger,
  exited,
};

}  // namespace gpufacts
