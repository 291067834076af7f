#include "top/hosts_feed.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "formats/watched_json.hpp"
#include "hosts/script.hpp"
#include "hosts/ssh_errors.hpp"
#include "os/streams.hpp"

namespace gpufacts::top {
namespace {

/// Hosts send at least this often, so that their silence means something.
constexpr double longest_interval = 2;
/// Then a host's figures are no longer shown.
constexpr double stale_seconds = 10;
/// Long, since each new connection to a host whose driver hangs may leave one more process stuck there.
constexpr double longest_silence = 600;
constexpr double least_seconds_before_a_retry = 1;
/// Hosts ban an address whose logins fail often.
constexpr double seconds_after_a_refused_login = 300;

}  // namespace

HostsFeed::HostsFeed(const std::vector<std::string>& names, Selection selection, double interval,
                     double timeout_seconds)
    : selection_(std::move(selection)),
      script_(hosts::watching_script(std::min(interval, longest_interval), timeout_seconds)),
      timeout_seconds_(timeout_seconds + longest_interval) {
  PipedChild::allow_many();
  for (const std::string& name : names) hosts_.emplace_back().name = name;
}

bool HostsFeed::tend(Host& host) {
  const double now = steady_seconds();
  if (!host.connection) {
    if (!host.retry.is_due(now)) return false;
    host.connection.emplace(host.name, script_, logins_);
  }
  const std::optional<std::string> trouble_before = host.trouble;
  if (std::optional<hosts::Answer> answer = host.connection->read()) {
    // One that answers once and ends, as without a driver, must not be called ever faster.
    if (!host.trouble) host.retry.reset();
    host.newest = std::move(answer);
    host.heard_at = now;
    host.trouble.reset();
  }
  const bool has_begun = host.connection->has_begun();
  const double silence = now - std::max(host.heard_at, host.connection->started_at());
  if (has_begun && silence > stale_seconds) host.trouble = "it is connected, but does not answer";
  if (silence > (has_begun ? longest_silence : timeout_seconds_)) host.connection->end("no answer in time");
  if (const std::optional<std::string> ending = host.connection->ending()) {
    host.trouble = *ending + "; trying again";
    host.newest.reset();
    host.retry.postpone(
        now + (hosts::is_refused_login(*ending) ? seconds_after_a_refused_login : least_seconds_before_a_retry));
    host.connection.reset();
  }
  return host.trouble != trouble_before;
}

bool HostsFeed::wait(Deadline deadline) {
  for (;;) {
    bool has_news = false;
    std::vector<const hosts::Connection*> running;
    for (Host& host : hosts_) {
      has_news |= tend(host);
      if (host.connection) running.push_back(&*host.connection);
    }
    if (has_news) return true;
    if (Deadline::clock::now() >= deadline || hosts::Connection::wait_for_any(running, standard_input, deadline))
      return false;
  }
}

Watched HostsFeed::watched_in(const hosts::Answer& answer) const {
  Watched watched = answer.is_from_smi ? Watched{answer.snapshot()} : watched_from_json(parse_json(answer.document));
  selection_.apply(watched.snapshot);
  return watched;
}

void HostsFeed::refresh(Scene& scene) {
  for (std::size_t i = 0; i < hosts_.size(); ++i) {
    Machine& machine = scene.machines.at(i);
    try {
      if (const auto answer = std::exchange(hosts_[i].newest, {})) {
        machine.advance(watched_in(*answer), steady_seconds());
        machine.trouble = hosts::failure_beside_gpus(machine.now.snapshot);
      }
    } catch (const Error& error) {
      machine.trouble = error.what();
    }
    if (hosts_[i].trouble) machine.trouble = hosts_[i].trouble;
  }
}

}  // namespace gpufacts::top
