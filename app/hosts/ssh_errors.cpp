#include "hosts/ssh_errors.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpufacts::hosts {
namespace {

constexpr std::size_t longest_reason = 300;

bool has_any_of(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return contains(text, phrase); });
}

// Whatever went wrong at a jump host, these follow it.
bool is_an_echo(std::string_view line) {
  return has_any_of(line, {"UNKNOWN port 65535", "_exchange_identification: ", "stdio forwarding failed"});
}

}  // namespace

// A banner comes first, and gpufacts' advice is indented below its message.
std::string reason_in(std::string_view errors) {
  std::string_view last;
  for (const std::string_view line : split(errors, '\n')) {
    if (!trim(line).empty() && !line.starts_with(' ') && (last.empty() || !is_an_echo(line))) last = trim(line);
  }
  constexpr std::string_view our_prefix = "gpufacts: ";
  if (last.starts_with(our_prefix)) last.remove_prefix(our_prefix.size());
  if (last.ends_with('.')) last.remove_suffix(1);
  return first_line_of(last);
}

bool is_refused_login(std::string_view errors) {
  return has_any_of(errors, {"Permission denied", "Host key verification failed", "Too many authentication failures"});
}

bool was_dropped(std::string_view errors) {
  const bool has_a_cause =
      is_refused_login(errors) ||
      has_any_of(errors, {"ssh: connect to host", "ssh: Could not resolve", "open failed", "forwarding failed"});
  return !has_a_cause && has_any_of(errors, {"_exchange_identification: ", "banner exchange: Connection to",
                                             "Connection closed by", "Connection reset by"});
}

std::string first_line_of(std::string_view text) {
  return valid_utf8(split(trim(text).substr(0, longest_reason), '\n').front());
}

}  // namespace gpufacts::hosts
