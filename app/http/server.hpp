#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace gpufacts {

struct Reply {
  unsigned status;
  std::string body;
  std::string_view type = "text/plain; charset=utf-8";
};

/// Answers GET and HEAD on one thread. No client can hold up another.
class HttpServer {
 public:
  static constexpr int seconds_for_a_request = 5;
  static constexpr unsigned largest_request = 8192;
  /// Beyond this, the connection that has waited longest is closed.
  static constexpr std::size_t most_connections = 256;

  /// Listens on HOST:PORT, where HOST is an IP address, localhost, or empty for all. Throws if it cannot.
  explicit HttpServer(const std::string& address);
  ~HttpServer();

  /// With the port that the system chose, where 0 was asked for.
  [[nodiscard]] std::string address() const;
  struct Handlers {
    /// A path comes without its query.
    std::function<Reply(std::string_view path)> answer;
    std::function<void()> when_ready;
    /// At once, and then as each second of the wall clock begins.
    std::function<void()> each_second;
  };
  /// Answers until SIGINT or SIGTERM.
  void serve(Handlers handlers);

 private:
  class Connection;
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace gpufacts
