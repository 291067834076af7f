#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <gpufacts/reading.hpp>

#include "base/time.hpp"

// TCP ports of this machine, in our own network namespace.
namespace gpufacts {

struct Listener {
  /// Four words for IPv6, or one, as /proc/net/tcp has them.
  std::vector<std::uint32_t> address;
  std::uint16_t port;
  std::int64_t inode;
};
std::vector<Listener> listeners_on(std::uint16_t port);
/// The inodes of the TCP and Unix sockets that listen in a process's network namespace.
std::set<std::int64_t> listening_sockets_beside(std::int64_t pid);
/// The inode, if that descriptor of the process is a socket.
std::optional<std::int64_t> socket_behind(std::int64_t pid, const std::string& descriptor);
/// The inodes of a process's sockets.
Reading<std::set<std::int64_t>> sockets_of(std::int64_t pid);

/// Sends the text, and reads until the other side closes, or until the deadline.
Reading<std::string> ask_listener(const Listener& listener, std::string_view text, Deadline deadline);

}  // namespace gpufacts
