#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpufacts {

/// The words that pdsh, srun or a CI system puts before each line of one source. Those of a time differ from line to
/// line.
class LinePrefix {
 public:
  explicit LinePrefix(std::string_view start = {});
  /// Of the line that has the marker, which is a text of the document.
  static LinePrefix before(std::string_view marker, std::string_view text);

  [[nodiscard]] bool is_empty() const { return words_.empty(); }
  /// Without its times.
  [[nodiscard]] std::string source() const;
  /// Takes it off, and drops the lines of other sources. Throws a bad_input Error where one of those has the marker.
  [[nodiscard]] std::string taken_off(std::string_view text, std::string_view marker) const;

 private:
  /// Nothing for a line that lacks the prefix.
  [[nodiscard]] std::optional<std::string_view> rest_of(std::string_view line) const;

  /// An empty one stands for any time.
  std::vector<std::string> words_;
};

/// The text from where the document begins in the marker's line.
std::string_view from_the_marker_on(std::string_view marker, std::string_view text);
/// Whether a word may be a part of a line's time.
bool is_part_of_a_time(std::string_view word, std::string_view word_before);
[[noreturn]] void refuse_sources(const LinePrefix& one, const LinePrefix& other);

}  // namespace gpufacts
