#pragma once

#include <string>
#include <vector>

#include "base/backoff.hpp"
#include "hosts/answer.hpp"
#include "hosts/login_queue.hpp"
#include "os/piped_child.hpp"

namespace gpufacts::hosts {

/// nvidia-smi's XML of 16 GPUs is a twentieth of this.
inline constexpr std::size_t usual_largest_answer = 16U << 20U;

/// Has a host run a script, through the user's ssh. A login that a busy sshd drops is tried again in its turn.
class Connection {
 public:
  /// The script and the queue must outlive it.
  Connection(std::string host, std::string_view script, LoginQueue& logins,
             std::size_t largest_answer = usual_largest_answer);

  /// Reads what has come, without waiting, and gives the newest answer that this completes.
  std::optional<Answer> read();
  /// Once it has ended: why, in the words of ssh or of the host.
  [[nodiscard]] const std::optional<std::string>& ending() const { return ending_; }
  /// Whether the login has worked, and the script has started.
  [[nodiscard]] bool has_begun() const { return has_begun_; }
  /// When its ssh started, in steady seconds. It is `never` while none runs, so a wait for its turn is no time-out.
  [[nodiscard]] double started_at() const { return ssh_ ? started_at_ : never; }
  void end(std::string why);

  /// Returns when one of them may have something to do, and otherwise as PipedChild's does.
  static bool wait_for_any(const std::vector<const Connection*>& connections, std::optional<Stream> stream,
                           Deadline deadline);

 private:
  enum class Part { none, document, documents, smi_ending, processes };
  void start();
  void take_exit(int exit_code);
  void take_line(std::string_view line, std::optional<Answer>& finished);

  const std::string host_;
  const std::string_view script_;
  LoginQueue& logins_;
  const std::size_t largest_answer_;
  std::optional<LoginQueue::Login> login_;
  Backoff retry_;
  int drops_ = 0;
  int drops_without_a_crowd_ = 0;

  std::optional<PipedChild> ssh_;
  double started_at_ = 0;
  std::optional<std::string> ending_;
  std::string unfinished_line_;
  std::string errors_;
  bool has_begun_ = false;
  Part part_ = Part::none;
  Answer answer_;
};

}  // namespace gpufacts::hosts
