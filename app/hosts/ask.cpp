#include "hosts/ask.hpp"

#include <algorithm>
#include <deque>

#include "base/format.hpp"
#include "hosts/script.hpp"
#include "os/host.hpp"
#include "os/signals.hpp"

namespace gpufacts::hosts {
namespace {

/// When no further host has finished for this long, those that have are shown.
constexpr double seconds_to_wait_for_more = 0.5;
/// Or for this share of the time so far, since many logins come in waves.
constexpr double share_to_wait_for_more = 0.5;

struct Question {
  Question(const std::string& host, std::string_view script, LoginQueue& logins, std::size_t largest_answer)
      : connection(host, script, logins, largest_answer), outcome{host} {}

  Connection connection;
  Outcome outcome;
  bool is_finished = false;
  bool is_reported = false;

  /// Gives whether that has finished it.
  bool read() {
    if (is_finished) return false;
    outcome.answer = connection.read();
    if (outcome.answer) connection.end("");
    if (connection.ending()) outcome.error = *connection.ending();
    return is_finished = connection.ending().has_value();
  }
};

void report_finished(std::deque<Question>& questions, const Batch& take) {
  std::vector<Outcome> batch;
  for (Question& question : questions) {
    if (question.is_finished && !std::exchange(question.is_reported, true))
      batch.push_back(std::move(question.outcome));
  }
  if (!batch.empty()) take(batch);
}

}  // namespace

void ask(const Query& query, const Batch& take, Pace pace) {
  const double timeout = query.timeout_seconds;
  const std::string script = script_for(query.words, timeout);

  catch_stop_signals();
  PipedChild::allow_many();
  LoginQueue logins;
  std::deque<Question> questions;
  for (const std::string& name : query.hosts) {
    questions.emplace_back(name, script, logins, query.largest_answer);
    if (query.numbers_hosts) questions.back().outcome.host = formatted("host {}", questions.size());
  }
  // Starting hundreds takes a while, which is no host's fault.
  const double all_started_at = steady_seconds();
  const auto end_for = [&](const Question& one) {
    return std::max(one.connection.started_at(), all_started_at) + timeout;
  };
  double tell_at = never;
  while (stop_signal() == 0) {
    std::vector<const Connection*> running;
    double first_end = never;
    for (Question& question : questions) {
      if (steady_seconds() >= end_for(question)) question.connection.end(formatted("no answer within {:g} s", timeout));
      // A refusal comes long before any answer, and is no reason to hurry.
      if (question.read() && (question.outcome.answer || tell_at != never)) {
        const double now = steady_seconds();
        tell_at = now + std::max(seconds_to_wait_for_more, share_to_wait_for_more * (now - all_started_at));
      }
      if (!question.is_finished) running.push_back(&question.connection);
      first_end = std::min(first_end, end_for(question));
    }
    if (running.empty()) return report_finished(questions, take);
    if (steady_seconds() >= tell_at) {
      if (pace == Pace::as_they_come) report_finished(questions, take);
      tell_at = never;
    }
    Connection::wait_for_any(running, {}, deadline_at(std::min(first_end, tell_at)));
  }
  questions.clear();
  exit_at_once(interrupted_status());
}

}  // namespace gpufacts::hosts
