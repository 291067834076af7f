#include "hosts/ask.hpp"

#include <algorithm>
#include <deque>

#include "arguments/request.hpp"
#include "base/format.hpp"
#include "hosts/host_list.hpp"
#include "hosts/script.hpp"
#include "model/redact.hpp"
#include "os/host.hpp"
#include "os/signals.hpp"

namespace gpufacts::hosts {
namespace {

/// When no further host has finished for this long, those that have are shown.
constexpr double seconds_to_wait_for_more = 0.5;
/// A host gives up on a hung GPU this early in the time-out, so that its other GPUs still arrive.
constexpr double share_of_timeout_for_gpus = 0.6;

struct Question {
  Question(const std::string& host, std::string_view script) : connection(host, script), outcome{host} {}

  Connection connection;
  Outcome outcome;
  bool is_finished = false;
  bool is_told = false;

  /// Gives whether that has finished it.
  bool read() {
    if (is_finished) return false;
    outcome.answer = connection.read();
    if (outcome.answer) connection.end("");
    if (connection.ending()) outcome.error = *connection.ending();
    return is_finished = connection.ending().has_value();
  }
};

void tell_finished(std::deque<Question>& questions, const Batch& take) {
  std::vector<Outcome> batch;
  for (Question& question : questions) {
    if (question.is_finished && !std::exchange(question.is_told, true)) batch.push_back(std::move(question.outcome));
  }
  if (!batch.empty()) take(batch);
}

}  // namespace

void ask(const Arguments& arguments, std::vector<std::string> words, const Batch& take, Pace pace) {
  for (const Option& other : {option::from, option::at, option::demo}) arguments.forbid_together(option::hosts, other);
  const std::vector<std::string> names = names_in(*arguments.text(option::hosts));
  const double timeout = request_for(arguments, {}).timeout_seconds;
  words.push_back(formatted("{}={:g}", option::timeout.name, std::max(share_of_timeout_for_gpus * timeout, 0.001)));
  if (arguments.has(option::no_wake)) words.emplace_back(option::no_wake.name);
  const std::string script = script_for(words, timeout);

  catch_stop_signals();
  PipedChild::allow_many();
  std::deque<Question> questions;
  for (const std::string& name : names) {
    questions.emplace_back(name, script);
    if (arguments.has(option::redact)) questions.back().outcome.host = formatted("host {}", questions.size());
  }
  const double end = steady_seconds() + timeout;
  double tell_at = never;
  while (stop_signal() == 0) {
    std::vector<const PipedChild*> running;
    for (Question& question : questions) {
      if (!question.is_finished && steady_seconds() >= end)
        question.connection.end(formatted("no answer within {:g} s", timeout));
      // A refusal comes long before any answer, and is no reason to hurry.
      if (question.read() && (question.outcome.answer || tell_at != never))
        tell_at = steady_seconds() + seconds_to_wait_for_more;
      if (!question.is_finished) running.push_back(question.connection.child());
    }
    if (running.empty()) return tell_finished(questions, take);
    if (steady_seconds() >= tell_at) {
      if (pace == Pace::as_they_come) tell_finished(questions, take);
      tell_at = never;
    }
    PipedChild::wait_for_any(running, {}, deadline_at(std::min(end, tell_at)));
  }
  questions.clear();
  exit_at_once(interrupted_status());
}

std::string shown_error(const std::string& error, const Arguments& arguments) {
  return arguments.has(option::redact) ? "it cannot be read; run again without --redact to see why" : error;
}

HostSnapshot snapshot_of(const Outcome& outcome, const Arguments& arguments) {
  HostSnapshot host{.host = outcome.host, .is_from_smi = outcome.answer && outcome.answer->is_from_smi};
  try {
    Snapshot snapshot = outcome.answer_or_throw().snapshot();
    request_for(arguments, {}).selection.apply(snapshot);
    if (arguments.has(option::redact)) redact(snapshot);
    host.snapshot = std::move(snapshot);
  } catch (const Error& error) {
    host.error = shown_error(error.what(), arguments);
  }
  return host;
}

}  // namespace gpufacts::hosts
