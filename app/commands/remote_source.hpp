#pragma once

#include "arguments/command.hpp"
#include "hosts/ask.hpp"

// The machines of --hosts, as the other options have them read.
namespace gpufacts::hosts {

/// With the hosts and the time-out that the user chose.
Query query_for(const Arguments& arguments, std::vector<std::string> words);

/// Has each of them run gpufacts with these words, which takes so long beside the time-out.
void ask(const Arguments& arguments, std::vector<std::string> words, const Batch& take, Pace pace, double seconds = 0);

/// Narrowed and redacted as the arguments say. It tells of a failure that no GPU's row would show.
HostSnapshot snapshot_of(const Outcome& outcome, const Arguments& arguments);
/// An error may name the host, a user or a path.
std::string shown_error(const std::string& error, const Arguments& arguments);

}  // namespace gpufacts::hosts
