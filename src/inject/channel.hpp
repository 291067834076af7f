#pragma once

#include <sys/types.h>

#include <atomic>
#include <mutex>
#include <optional>

#include "base/time.hpp"
#include "inject/lines.hpp"

namespace gpufacts::inject {

/// The connection to `profile`. No thread of the program ever waits for it.
class Channel {
 public:
  explicit Channel(const std::string& socket_path);

  [[nodiscard]] bool is_open() const { return socket_ >= 0; }
  /// For the few lines that others refer to, which are never dropped.
  void post(const Lines& lines);
  /// Drops and counts them if `profile` is far behind.
  void post_records(const Lines& lines);
  void post_trouble(protocol::Trouble trouble, std::string_view detail = {});

  /// Sends what was posted, and listens until a mode is asked for or the deadline passes.
  std::optional<protocol::Mode> exchange(Deadline deadline);
  /// Returns as soon as all is sent.
  void drain(Deadline deadline);
  /// Safe in a child that was just forked.
  void close();

 private:
  [[nodiscard]] bool is_still_ours() const;
  /// Gives whether some is left.
  bool send_some();
  void wait(bool wants_to_send, Deadline deadline) const;

  std::atomic<int> socket_{-1};
  ino_t inode_ = 0;
  std::mutex mutex_;
  std::string outbox_;
  std::size_t dropped_ = 0;
};

}  // namespace gpufacts::inject
