#include "hosts/login_queue.hpp"

#include "base/time.hpp"

namespace gpufacts::hosts {
namespace {

/// It leaves two of sshd's ten to other people.
constexpr std::size_t most_logins_at_once = 8;
/// One that takes longer most likely waits for a host that is down, and must not hold up the others.
constexpr double longest_usual_login = 2;

}  // namespace

LoginQueue::Login::Login(LoginQueue& queue) : queue_(queue), start_(queue.starts_.insert(steady_seconds())) {}

LoginQueue::Login::~Login() { queue_.starts_.erase(start_); }

bool LoginQueue::has_room() const {
  std::size_t recent = 0;
  for (auto start = starts_.lower_bound(steady_seconds() - longest_usual_login); start != starts_.end(); ++start) {
    if (++recent == most_logins_at_once) return false;
  }
  return true;
}

bool LoginQueue::is_crowded() const { return starts_.size() > most_logins_at_once; }

}  // namespace gpufacts::hosts
