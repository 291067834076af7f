#include "os/line_server.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <vector>

#include "base/format.hpp"
#include "os/files.hpp"

namespace gpufacts {
namespace {

constexpr std::size_t bytes_at_a_time = 65536;
constexpr std::size_t longest_unfinished_line = 65536;
/// Well below the usual limit on open files. Further clients wait for their turn.
constexpr std::size_t most_clients = 512;

}  // namespace

LineServer::LineServer(const std::string& path)
    : listener_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  if (bind(listener_.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener_.number(), SOMAXCONN) != 0) {
    throw Error(ErrorCode::failed, formatted("cannot listen at {}: {}", path, error_text(errno)));
  }
}

bool LineServer::read_from(std::uint64_t id, Client& client, const Handlers& handlers) {
  std::array<char, bytes_at_a_time> buffer;
  const ssize_t size = recv(client.socket.number(), buffer.data(), buffer.size(), 0);
  if (size <= 0) return size < 0 && (errno == EAGAIN || errno == EINTR);
  std::string& text = client.unfinished_line.append(buffer.data(), static_cast<std::size_t>(size));
  std::size_t start = 0;
  for (std::size_t end = text.find('\n'); end != std::string::npos; end = text.find('\n', start)) {
    handlers.on_line(id, std::string_view(text).substr(start, end - start));
    start = end + 1;
  }
  text.erase(0, start);
  return text.size() <= longest_unfinished_line;
}

bool LineServer::serve_once(Deadline deadline, const Handlers& handlers) {
  std::vector<pollfd> inputs;
  for (const auto& [id, client] : clients_) inputs.push_back({client.socket.number(), POLLIN, 0});
  inputs.push_back({clients_.size() < most_clients ? listener_.number() : -1, POLLIN, 0});
  if (poll(inputs.data(), inputs.size(), milliseconds_until(deadline)) <= 0) return false;

  auto input = inputs.begin();
  for (auto client = clients_.begin(); client != clients_.end(); ++input) {
    if (input->revents == 0 || read_from(client->first, client->second, handlers)) {
      ++client;
      continue;
    }
    handlers.on_close(client->first);
    client = clients_.erase(client);
  }
  if (inputs.back().revents != 0) {
    Descriptor socket(accept4(listener_.number(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (socket.is_open()) clients_[++last_id_].socket = std::move(socket);
  }
  return true;
}

void LineServer::send(std::uint64_t client, char byte) const {
  ::send(clients_.at(client).socket.number(), &byte, 1, MSG_NOSIGNAL);
}

}  // namespace gpufacts
