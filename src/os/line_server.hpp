#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "base/time.hpp"
#include "os/file_handle.hpp"

namespace gpufacts {

/// Takes lines from any number of processes on this machine, over a Unix socket.
class LineServer {
 public:
  struct Handlers {
    std::function<void(std::uint64_t client, std::string_view line)> on_line;
    std::function<void(std::uint64_t client)> on_close;
  };

  /// Throws an Error if it cannot listen there.
  explicit LineServer(const std::string& path);

  /// Waits until something comes, and handles it. False if nothing came in time.
  bool serve_once(Deadline deadline, const Handlers& handlers);
  /// It never waits, so a client that does not read misses it.
  void send(std::uint64_t client, char byte) const;

 private:
  struct Client {
    FileHandle socket;
    std::string unfinished_line;
  };
  /// False once the client has left.
  static bool read_from(std::uint64_t id, Client& client, const Handlers& handlers);

  void accept_waiting_clients();
  void listen_for_clients(bool listens);

  FileHandle listener_;
  /// A wait on it costs the same for any number of clients.
  FileHandle epoll_;
  bool is_listening_ = false;
  std::map<std::uint64_t, Client> clients_;
  std::uint64_t last_id_ = 0;
};

}  // namespace gpufacts
