#pragma once

#include <string>

#include "os/streams.hpp"

namespace gpufacts {

/// Text as editors and shells save it, in parts of whole lines, as UTF-8 without a byte order mark. UTF-16 is known by
/// its mark or its zeros. It throws a bad_input Error on a database, and past the limits.
class TextStream {
 public:
  /// A file's kind and the prefix of its lines are told from its first part.
  static constexpr std::size_t usual_part_bytes = std::size_t{1} << 20U;

  explicit TextStream(ByteSource source, std::size_t part_bytes = usual_part_bytes)
      : source_(std::move(source)), part_bytes_(part_bytes) {}
  explicit TextStream(std::string bytes) : unread_(std::move(bytes)), has_read_all_(true) {}

  std::string next_part();
  [[nodiscard]] bool has_ended() const { return has_read_all_ && unread_.empty(); }

 private:
  enum class Encoding { not_yet_known, utf8, utf16_little_endian, utf16_big_endian };

  void read_up_to(std::size_t size);
  void look_at_the_start();
  [[nodiscard]] std::size_t end_of_last_line() const;

  ByteSource source_;
  std::size_t part_bytes_ = usual_part_bytes;
  std::string unread_;
  std::size_t bytes_read_ = 0;
  bool has_read_all_ = false;
  Encoding encoding_ = Encoding::not_yet_known;
};

void refuse_past_the_largest_document(std::size_t bytes);
void refuse_past_the_largest_stream(std::size_t bytes);

}  // namespace gpufacts
