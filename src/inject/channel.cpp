#include "inject/channel.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "os/file_handle.hpp"

namespace gpufacts::inject {
namespace {

/// About a second of the fastest launches.
constexpr std::size_t largest_outbox = 8U << 20U;

std::optional<ino_t> inode_of(int socket) {
  struct stat status {};
  return fstat(socket, &status) == 0 && S_ISSOCK(status.st_mode) ? std::optional(status.st_ino) : std::nullopt;
}

}  // namespace

Channel::Channel(const std::string& socket_path) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  socket_path.copy(address.sun_path, sizeof address.sun_path - 1);
  FileHandle connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (connect(connection.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return;
  inode_ = inode_of(connection.number()).value_or(0);
  socket_ = connection.release();
}

// A program that closes all its files may have given our number to one of its own.
bool Channel::is_still_ours() const { return inode_of(socket_) == inode_; }

void Channel::close() {
  if (is_still_ours()) ::close(socket_);
  socket_ = -1;
}

void Channel::post(const Lines& lines) {
  const std::lock_guard lock(mutex_);
  if (is_open()) outbox_ += lines.text();
}

void Channel::post_records(const Lines& lines) {
  const std::lock_guard lock(mutex_);
  if (!is_open() || outbox_.size() > largest_outbox) {
    dropped_ += lines.count();
    return;
  }
  if (dropped_ > 0) {
    Lines notice;
    notice.begin("dropped").add("count", std::exchange(dropped_, 0)).end();
    outbox_ += notice.text();
  }
  outbox_ += lines.text();
}

void Channel::post_trouble(protocol::Trouble trouble, std::string_view detail) {
  Lines lines;
  lines.begin("trouble").add("id", trouble).end_with(detail);
  post(lines);
}

bool Channel::send_some() {
  const std::lock_guard lock(mutex_);
  if (!is_still_ours()) close();
  if (!is_open() || outbox_.empty()) return false;
  const ssize_t sent = send(socket_, outbox_.data(), outbox_.size(), MSG_NOSIGNAL);
  if (sent < 0 && errno != EAGAIN && errno != EINTR) close();
  if (sent > 0) outbox_.erase(0, static_cast<std::size_t>(sent));
  return is_open() && !outbox_.empty();
}

void Channel::wait(bool wants_to_send, Deadline deadline) const {
  pollfd events{socket_, static_cast<short>(wants_to_send ? POLLOUT : POLLIN), 0};
  poll(&events, 1, milliseconds_until(deadline));
}

std::optional<protocol::Mode> Channel::exchange(Deadline deadline) {
  while (is_open() && Deadline::clock::now() < deadline) {
    wait(send_some(), deadline);
    char command = 0;
    const ssize_t size = is_still_ours() ? recv(socket_, &command, 1, 0) : 0;
    if (size > 0) return static_cast<protocol::Mode>(command - '0');
    if (size == 0 || (errno != EAGAIN && errno != EINTR)) close();
  }
  return std::nullopt;
}

void Channel::drain(Deadline deadline) {
  while (send_some() && Deadline::clock::now() < deadline) wait(true, deadline);
}

}  // namespace gpufacts::inject
