#include "formats/saved_text.hpp"

#include <boost/algorithm/string/replace.hpp>

namespace gpufacts {

std::string with_plain_spaces(std::string text) {
  if (text.find(no_break_space) != std::string::npos) boost::algorithm::replace_all(text, no_break_space, " ");
  return text;
}

std::string without_escapes(std::string_view text) {
  std::string plain;
  for (std::size_t escape = text.find('\x1B'); escape != std::string_view::npos; escape = text.find('\x1B')) {
    plain += text.substr(0, escape);
    text.remove_prefix(escape + 1);
    // A colour ends with a letter, and a message with a bell. Neither runs past its line.
    const bool is_a_message = text.starts_with('_') || text.starts_with(']');
    const std::size_t end = is_a_message ? text.find_first_of("\a\n") : text.find_first_not_of("[(0123456789;?");
    if (end == std::string_view::npos) return plain;
    text.remove_prefix(text[end] == '\n' ? end : end + 1);
  }
  return plain += text;
}

}  // namespace gpufacts
