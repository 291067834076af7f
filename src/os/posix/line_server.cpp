#include "os/line_server.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <span>

#include "base/format.hpp"
#include "os/files.hpp"

namespace gpufacts {
namespace {

constexpr std::size_t bytes_at_a_time = 65536;
constexpr std::size_t longest_unfinished_line = 65536;
/// Further clients wait for their turn.
constexpr std::size_t most_clients = 4096;
/// For the driver, /proc and the results.
constexpr rlim_t files_for_other_uses = 256;
constexpr std::size_t events_at_a_time = 256;
/// Clients count from 1.
constexpr std::uint64_t listener_id = 0;

/// Raises the limit on open files only when it is near, which is after the command has inherited it.
bool has_files_for(std::size_t clients) {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return false;
  const auto suffices = [&](rlim_t files) { return clients + std::min(files_for_other_uses, files / 2) <= files; };
  if (suffices(limit.rlim_cur)) return true;
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, most_clients + files_for_other_uses);
  return suffices(limit.rlim_cur) && setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

bool watch_input(const FileHandle& epoll, int operation, const FileHandle& socket, std::uint64_t id) {
  epoll_event event{.events = EPOLLIN, .data = {.u64 = id}};
  return epoll_ctl(epoll.number(), operation, socket.number(), &event) == 0;
}

}  // namespace

LineServer::LineServer(const std::string& path)
    : listener_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)), epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  if (!epoll_.is_open() || bind(listener_.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener_.number(), SOMAXCONN) != 0) {
    throw Error(ErrorCode::failed, formatted("cannot listen at {}: {}", path, error_text(errno)));
  }
  listen_for_clients(true);
}

void LineServer::listen_for_clients(bool listens) {
  if (listens == is_listening_) return;
  if (watch_input(epoll_, listens ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, listener_, listener_id)) is_listening_ = listens;
}

void LineServer::accept_waiting_clients() {
  while (clients_.size() < most_clients && has_files_for(clients_.size() + 1)) {
    FileHandle socket(accept4(listener_.number(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket.is_open()) return;
    if (watch_input(epoll_, EPOLL_CTL_ADD, socket, ++last_id_)) clients_[last_id_].socket = std::move(socket);
  }
  listen_for_clients(false);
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
  pollfd any{epoll_.number(), POLLIN, 0};
  if (poll(&any, 1, milliseconds_until(deadline)) <= 0) return false;
  std::array<epoll_event, events_at_a_time> events;
  const int count = epoll_wait(epoll_.number(), events.data(), events.size(), 0);
  for (const epoll_event& event : std::span(events.data(), static_cast<std::size_t>(std::max(count, 0)))) {
    const std::uint64_t id = event.data.u64;
    if (id == listener_id) {
      accept_waiting_clients();
    } else if (!read_from(id, clients_.at(id), handlers)) {
      handlers.on_close(id);
      // A fork of this process may hold the socket open for a moment, and it would then still be reported.
      watch_input(epoll_, EPOLL_CTL_DEL, clients_.at(id).socket, id);
      clients_.erase(id);
      listen_for_clients(true);
    }
  }
  return true;
}

void LineServer::send(std::uint64_t client, char byte) const {
  ::send(clients_.at(client).socket.number(), &byte, 1, MSG_NOSIGNAL);
}

}  // namespace gpufacts
