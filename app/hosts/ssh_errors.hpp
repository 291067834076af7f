#pragma once

#include <string>
#include <string_view>

// What a connection's standard error tells, where ssh, a jump host's ssh and the host all write.
namespace gpufacts::hosts {

/// The line that says why it ended, cut to a length that a row can show. It is empty if there is none.
std::string reason_in(std::string_view errors);
bool is_refused_login(std::string_view errors);
/// Whether a server took the connection and closed it without a reason, as a busy sshd does.
bool was_dropped(std::string_view errors);
/// Outside text as a short line.
std::string first_line_of(std::string_view text);

}  // namespace gpufacts::hosts
