#pragma once

#include <string>
#include <string_view>

namespace gpufacts {

inline constexpr std::string_view gzip_signature = "\x1F\x8B";
inline constexpr std::string_view no_break_space = "\xC2\xA0";

/// Text that is copied from a web page has no-break spaces, also between a number and its unit.
std::string with_plain_spaces(std::string text);
/// Without a terminal's control sequences, such as colours, or the times that Buildkite hides in them.
std::string without_escapes(std::string_view text);

}  // namespace gpufacts
