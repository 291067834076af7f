#include "os/process_tree.hpp"

#include "os/host.hpp"

namespace gpufacts {

ProcessTree::Members ProcessTree::all() {
  std::set<std::int64_t> present;
  return all_but({}, present);
}

ProcessTree::Members ProcessTree::read() {
  std::set<std::int64_t> strangers;
  Members candidates = all_but(strangers_, strangers);
  Members members;
  // PIDs wrap, so a child may come before its parent.
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (auto& [pid, member] : candidates) {
      const bool is_our_child = follows_ours_ && member.parent == own_pid();
      const bool is_ours = members_.contains(pid) || is_our_child || members.contains(member.parent);
      if (!is_ours || strangers.erase(pid) == 0) continue;
      add_transfers(pid, member);
      members[pid] = member;
      has_grown = true;
    }
  }
  strangers_ = std::move(strangers);
  members_.clear();
  for (const auto& [pid, member] : members) members_.insert(pid);
  return members;
}

}  // namespace gpufacts
