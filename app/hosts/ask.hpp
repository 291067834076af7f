#pragma once

#include <functional>
#include <span>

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

struct Query {
  std::vector<std::string> hosts;
  std::vector<std::string> words;  ///< For gpufacts on each host.
  double timeout_seconds;
  bool numbers_hosts;  ///< In place of their names.
  std::size_t largest_answer = usual_largest_answer;
};

/// A batch is in the order of the hosts. A signal to stop ends the connections and the process.
void ask(const Query& query, const Batch& take, Pace pace);

}  // namespace gpufacts::hosts
