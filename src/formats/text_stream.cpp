#include "formats/text_stream.hpp"

#include <boost/locale/encoding_utf.hpp>

#include <gpufacts/error.hpp>

#include "base/format.hpp"
#include "formats/saved_limits.hpp"
#include "os/files.hpp"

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

void TextStream::read_up_to(std::size_t size) {
  while (!has_read_all_ && unread_.size() < size) {
    const std::string_view bytes = source_();
    has_read_all_ = bytes.empty();
    unread_ += bytes;
    refuse_past_the_largest_stream(bytes_read_ += bytes.size());
  }
}

void TextStream::look_at_the_start() {
  read_up_to(sqlite_signature.size());
  if (unread_.starts_with(sqlite_signature)) {
    throw Error(ErrorCode::bad_input,
                "it is an SQLite database. To read a history, unpack it if it is compressed, and give its path to "
                "`gpufacts --from`");
  }
  const auto zeros_at = [&](std::size_t at) {
    return unread_.size() >= 4 && unread_[at] == 0 && unread_[at + 2] == 0 && unread_[1 - at] != 0;
  };
  encoding_ = Encoding::utf8;
  if (unread_.starts_with("\xFE\xFF") || zeros_at(0)) encoding_ = Encoding::utf16_big_endian;
  if (unread_.starts_with("\xFF\xFE") || zeros_at(1)) encoding_ = Encoding::utf16_little_endian;
  for (const std::string_view mark : {"\xFF\xFE", "\xFE\xFF", "\xEF\xBB\xBF"}) {
    if (unread_.starts_with(mark)) unread_.erase(0, mark.size());
  }
}

/// 0 where no line has ended yet.
std::size_t TextStream::end_of_last_line() const {
  if (encoding_ == Encoding::utf8) return unread_.rfind('\n') + 1;
  const std::string_view line_end(encoding_ == Encoding::utf16_big_endian ? "\0\n" : "\n\0", 2);
  std::size_t at = unread_.rfind(line_end);
  while (at != std::string::npos && at % 2 != 0) at = unread_.rfind(line_end, at - 1);
  return at == std::string::npos ? 0 : at + line_end.size();
}

std::string TextStream::next_part() {
  if (encoding_ == Encoding::not_yet_known) look_at_the_start();
  read_up_to(part_bytes_);
  while (!has_read_all_ && end_of_last_line() == 0) {
    refuse_past_the_largest_document(unread_.size());
    read_up_to(std::min(2 * unread_.size(), largest_document + 1));
  }
  const std::size_t end = has_read_all_ ? unread_.size() : end_of_last_line();
  std::string part = std::exchange(unread_, unread_.substr(end));
  part.resize(end);
  if (encoding_ == Encoding::utf8) return part;
  return from_utf16(part, encoding_ == Encoding::utf16_big_endian);
}

void refuse_past_the_largest_document(std::size_t bytes) {
  if (bytes <= largest_document) return;
  throw Error(ErrorCode::bad_input, formatted("it is no log of samples or of the kernel, and is larger than {} MiB, "
                                              "the most that gpufacts reads of one document",
                                              largest_document >> 20U));
}

void refuse_past_the_largest_stream(std::size_t bytes) {
  if (bytes <= largest_stream) return;
  throw Error(ErrorCode::bad_input,
              formatted("it is larger than {} GiB, the most that gpufacts reads of a log", largest_stream >> 30U));
}

}  // namespace gpufacts
