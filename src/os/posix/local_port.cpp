#include "os/local_port.hpp"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <functional>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/file_handle.hpp"
#include "os/files.hpp"

namespace gpufacts {
namespace {

constexpr std::size_t largest_socket_table = 64U << 20U;
constexpr std::size_t longest_answer = 4U << 20U;
constexpr std::string_view listening_state = "0A";
constexpr std::size_t digits_of_a_word = 8;

using Row = std::array<std::string_view, 10>;

void for_each_row(const std::string& file, const std::function<void(const Row&)>& take) {
  const std::string table = read_file(file, largest_socket_table).value_or("");
  for (std::string_view line : split(table, '\n')) {
    Row words;
    for (std::string_view& word : words) word = take_word(line);
    take(words);
  }
}

std::vector<Listener> listeners_in(const std::string& folder) {
  std::vector<Listener> listeners;
  // NUMBER ADDRESS:PORT PEER STATE QUEUES TIMER RETRIES USER TIMEOUT INODE
  const auto take = [&](const Row& words) {
    if (words[3] != listening_state) return;
    const std::vector<std::string_view> local = split(words[1], ':');
    const auto port = static_cast<std::uint16_t>(parse_integer(local.back(), 16).value_or(0));
    Listener& listener = listeners.emplace_back(Listener{{}, port, parse_integer(words[9]).value_or(0)});
    for (std::size_t start = 0; start < local.front().size(); start += digits_of_a_word) {
      const auto word = parse_integer(local.front().substr(start, digits_of_a_word), 16);
      listener.address.push_back(static_cast<std::uint32_t>(word.value_or(0)));
    }
  };
  for (const char* file : {"/tcp", "/tcp6"}) for_each_row(folder + file, take);
  return listeners;
}

/// Linux takes the address that stands for any as its own.
int start_connecting(const FileHandle& client, const Listener& listener) {
  if (listener.address.size() == 1) {
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(listener.port), .sin_addr = {listener.address[0]}, .sin_zero = {}};
    return connect(client.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  }
  sockaddr_in6 address{};
  address.sin6_family = AF_INET6;
  address.sin6_port = htons(listener.port);
  std::memcpy(&address.sin6_addr, listener.address.data(), sizeof address.sin6_addr);
  return connect(client.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

bool is_ready(const FileHandle& client, short events, Deadline deadline) {
  pollfd wanted{client.number(), events, 0};
  return poll(&wanted, 1, milliseconds_until(deadline)) > 0;
}

}  // namespace

std::vector<Listener> listeners_on(std::uint16_t port) {
  std::vector<Listener> listeners = listeners_in("/proc/net");
  std::erase_if(listeners, [&](const Listener& listener) { return listener.port != port; });
  return listeners;
}

std::set<std::int64_t> listening_sockets_beside(std::int64_t pid) {
  constexpr std::string_view accepting_flags = "00010000";
  const std::string folder = formatted("/proc/{}/net", pid);
  std::set<std::int64_t> inodes;
  for (const Listener& listener : listeners_in(folder)) inodes.insert(listener.inode);
  // ADDRESS REFERENCES PROTOCOL FLAGS TYPE STATE INODE
  for_each_row(folder + "/unix", [&](const Row& words) {
    if (words[3] == accepting_flags) inodes.insert(parse_integer(words[6]).value_or(0));
  });
  return inodes;
}

std::optional<std::int64_t> socket_behind(std::int64_t pid, const std::string& descriptor) {
  constexpr std::string_view opening = "socket:[";
  const std::string target = read_link(formatted("/proc/{}/fd/{}", pid, descriptor)).value_or("");
  if (!target.starts_with(opening)) return std::nullopt;
  return parse_integer(target.substr(opening.size(), target.size() - opening.size() - 1));
}

Reading<std::set<std::int64_t>> sockets_of(std::int64_t pid) {
  return list_directory(formatted("/proc/{}/fd", pid)).map([&](const std::vector<std::string>& descriptors) {
    std::set<std::int64_t> inodes;
    for (const std::string& descriptor : descriptors) {
      if (const auto inode = socket_behind(pid, descriptor)) inodes.insert(*inode);
    }
    return inodes;
  });
}

Reading<std::string> ask_listener(const Listener& listener, std::string_view text, Deadline deadline) {
  const int family = listener.address.size() == 1 ? AF_INET : AF_INET6;
  const FileHandle client(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const bool has_started = start_connecting(client, listener) == 0 || errno == EINPROGRESS;
  if (has_started && !is_ready(client, POLLOUT, deadline)) return Reason::timed_out;
  if (!has_started || send(client.number(), text.data(), text.size(), MSG_NOSIGNAL) != std::ssize(text)) {
    return Missing{Reason::no_data, error_text(errno)};
  }
  std::string answer;
  for (std::array<char, 4096> buffer{}; answer.size() < longest_answer;) {
    if (!is_ready(client, POLLIN, deadline)) return Reason::timed_out;
    const ssize_t size = recv(client.number(), buffer.data(), buffer.size(), 0);
    if (size <= 0) break;
    answer.append(buffer.data(), static_cast<std::size_t>(size));
  }
  return answer;
}

}  // namespace gpufacts
