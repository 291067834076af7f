#include "formats/saved_text.hpp"

#include <boost/locale/encoding_utf.hpp>

namespace gpufacts {
namespace {

std::string from_utf16(std::string_view bytes, bool is_big_endian) {
  std::u16string units;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    units += static_cast<char16_t>(is_big_endian ? first << 8U | second : second << 8U | first);
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

}  // namespace

std::string with_plain_spaces(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  for (const char byte : text) {
    plain += byte;
    if (byte == no_break_space.back() && plain.ends_with(no_break_space)) plain.replace(plain.size() - 2, 2, " ");
  }
  return plain;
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

std::string decode_saved_text(std::string bytes) {
  const auto zeros_at = [&](std::size_t at) {
    return bytes.size() >= 4 && bytes[at] == 0 && bytes[at + 2] == 0 && bytes[1 - at] != 0;
  };
  if (bytes.starts_with("\xFF\xFE") || zeros_at(1)) {
    bytes = from_utf16(bytes, false);
  } else if (bytes.starts_with("\xFE\xFF") || zeros_at(0)) {
    bytes = from_utf16(bytes, true);
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

}  // namespace gpufacts
