#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>

#include "os/claims.hpp"

namespace gpufacts {

/// Tells the claims of the picks that this process runs inside from those of strangers. A PID alone cannot, since a
/// pick may have been killed, or be in another namespace. It looks at the processes once, when it is first asked.
class EnclosingClaims {
 public:
  /// Whether a pick around this process has made it.
  bool has(const Claim& claim);
  /// Whether this very process has made it, and so keeps it until it ends.
  bool is_our_own(const Claim& claim);

  /// The name and value of a variable that tells a command of these claims. It still does so in a process that has
  /// closed its descriptors and left its parent.
  static std::pair<std::string, std::string> variable_for(const std::vector<Claim>& claims);

 private:
  struct Locks {
    std::set<std::string> of_this_process;
    std::set<std::string> from_above;
  };
  const Locks& locks();

  std::optional<Locks> locks_;
};

}  // namespace gpufacts
