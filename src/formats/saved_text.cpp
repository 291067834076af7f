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
    if (byte == '\xA0' && plain.ends_with("\xC2\xA0")) plain.replace(plain.size() - 2, 2, " ");
  }
  return plain;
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
