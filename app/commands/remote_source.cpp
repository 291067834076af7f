#include "commands/remote_source.hpp"

#include <algorithm>

#include "arguments/request.hpp"
#include "base/format.hpp"
#include "hosts/host_list.hpp"
#include "model/redact.hpp"
#include "terminal/output.hpp"

namespace gpufacts::hosts {
namespace {

/// A host gives up on a hung GPU this early in the time-out, so that its other GPUs still arrive.
constexpr double share_of_timeout_for_gpus = 0.6;
constexpr double shortest_timeout_seconds = 0.001;

}  // namespace

Query query_for(const Arguments& arguments, std::vector<std::string> words) {
  return {.hosts = names_in(*arguments.text(option::hosts)),
          .words = std::move(words),
          .timeout_seconds = request_for(arguments, {}).timeout_seconds,
          .numbers_hosts = arguments.has(option::redact)};
}

void ask(const Arguments& arguments, std::vector<std::string> words, const Batch& take, Pace pace, double seconds) {
  for (const Option& other : {option::from, option::at, option::demo}) arguments.forbid_together(option::hosts, other);
  Query query = query_for(arguments, std::move(words));
  const double for_gpus = std::max(share_of_timeout_for_gpus * query.timeout_seconds, shortest_timeout_seconds);
  query.words.push_back(formatted("{}={:g}", option::timeout.name, for_gpus));
  if (arguments.has(option::no_wake)) query.words.emplace_back(option::no_wake.name);
  query.timeout_seconds += seconds;
  ask(query, take, pace);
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
    if (const auto failure = failure_beside_gpus(snapshot))
      tell(formatted("{}: {}", host.host, arguments.has(option::redact) ? "its driver reports a failure" : *failure));
    host.snapshot = std::move(snapshot);
  } catch (const Error& error) {
    host.error = shown_error(error.what(), arguments);
  }
  return host;
}

}  // namespace gpufacts::hosts
