#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpufacts {

/// What a piece of text means. A Style turns that into colour.
enum class Tone : std::uint8_t {
  plain,
  title,
  faint,
  accent,
  good,
  warning,
  bad,
  selected,
  art,
  art_frame,
  label,
  value
};

struct Span {
  std::string text;
  Tone tone;
};

/// Text with each control or invisible character spelled out, so that it cannot command a terminal.
std::string printable(std::string_view text);

/// One line of a view. All text is made printable as it is added, so no view can forget to.
class Line {
 public:
  Line() = default;
  Line(std::string_view text, Tone tone = Tone::plain) { add(text, tone); }
  Line(const std::string& text, Tone tone = Tone::plain) { add(text, tone); }
  Line(const char* text, Tone tone = Tone::plain) { add(text, tone); }

  Line& add(std::string_view text, Tone tone = Tone::plain);
  Line& append(const Line& other);
  Line& pad_to(int columns);
  [[nodiscard]] Line right_aligned(int columns) const;
  [[nodiscard]] Line indented(int columns) const { return right_aligned(width_ + columns); }
  /// Ends in an ellipsis where text was cut off.
  [[nodiscard]] Line cut_to(int columns) const;

  /// In a terminal's columns.
  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] const std::vector<Span>& spans() const { return spans_; }
  [[nodiscard]] std::string text() const;

 private:
  std::vector<Span> spans_;
  int width_ = 0;
};

using Page = std::vector<Line>;

void append(Page& page, const Page& more);
/// Adds the lines after an empty one, if there are any.
void append_paragraph(Page& page, const Page& more);
Page cut_to(Page page, int columns);
int width_of(const Page& page);
int columns_of(char32_t character);
std::string repeated(std::string_view text, int count);

/// The text after a lead, broken between words. Later lines start below the text's first column.
Page wrapped(const Line& lead, std::string_view text, int columns, Tone tone = Tone::plain);

}  // namespace gpufacts
