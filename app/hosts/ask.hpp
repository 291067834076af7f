#pragma once

#include <functional>
#include <span>

#include "arguments/command.hpp"
#include "hosts/connection.hpp"

// Asking many hosts one question at once.
namespace gpufacts::hosts {

struct Outcome {
  std::string host;  ///< As it was typed; with --redact, a number.
  std::optional<Answer> answer{};
  std::string error{};  ///< Where it has no answer.

  [[nodiscard]] const Answer& answer_or_throw() const {
    return answer ? *answer : throw Error(ErrorCode::failed, error);
  }
};

/// A host's machine, or why there is none.
struct HostSnapshot {
  std::string host;
  bool is_from_smi = false;
  Snapshot snapshot{};
  std::optional<std::string> error{};
};

/// With as_they_come, hosts that lag behind the rest get batches of their own.
enum class Pace { all_together, as_they_come };
using Batch = std::function<void(std::span<const Outcome>)>;

/// Has each host of --hosts run gpufacts with these words. A batch is in the list's order.
/// A signal to stop ends the connections and the process.
void ask(const Arguments& arguments, std::vector<std::string> words, const Batch& take, Pace pace);

/// Narrowed and redacted as the arguments say.
HostSnapshot snapshot_of(const Outcome& outcome, const Arguments& arguments);
/// An error may name the host, a user or a path.
std::string shown_error(const std::string& error, const Arguments& arguments);

}  // namespace gpufacts::hosts
