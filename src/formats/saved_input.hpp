#pragma once

#include <functional>

#include "formats/line_prefix.hpp"
#include "formats/saved_document.hpp"
#include "formats/text_stream.hpp"

namespace gpufacts {

/// A file's kind, and its text as it was before it was given colours or prefixes.
class SavedInput {
 public:
  enum class Expected { anything, a_kernel_log };
  /// Throws a bad_input Error that says what to save instead.
  explicit SavedInput(TextStream stream, Expected expected = Expected::anything);
  /// Reads a text for its tables or its queries alone. Nothing if it has none.
  static std::optional<SavedInput> of_kind(SavedKind kind, std::string_view text);

  [[nodiscard]] SavedKind kind() const { return kind_; }
  [[nodiscard]] std::string_view marker() const { return marker_; }
  /// Of a file that is so short that all of it has been read, before any part is taken.
  [[nodiscard]] std::optional<std::string_view> whole_text() const {
    return stream_.has_ended() && first_part_ ? std::optional<std::string_view>(*first_part_) : std::nullopt;
  }
  /// Whole lines.
  std::string next_part();
  [[nodiscard]] bool has_ended() const { return !first_part_ && stream_.has_ended(); }
  /// The function gets each part while it still has its prefixes and the lines of other sources.
  void also_pass_to(std::function<void(std::string_view)> look) { look_ = std::move(look); }

 private:
  SavedInput(SavedKind kind, std::string_view marker, std::string_view text)
      : stream_(std::string()), first_part_(text), kind_(kind), marker_(marker) {}

  bool search_a_long_log(std::string& text);
  bool find_marker(std::string_view text, Expected expected);
  bool recognise_a_paste(std::string_view text);
  [[nodiscard]] std::string without_decoration(std::string text) const;

  TextStream stream_;
  std::optional<std::string> first_part_;
  SavedKind kind_ = SavedKind::json;
  std::string marker_;
  bool may_have_escapes_ = true;
  bool may_have_no_break_spaces_ = true;
  LinePrefix prefix_;
  std::function<void(std::string_view)> look_;
};

}  // namespace gpufacts
