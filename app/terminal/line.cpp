#include "terminal/line.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/streams.hpp"

namespace gpufacts {
namespace {

bool is_invisible(char32_t character) {
  const auto within = [&](char32_t first, char32_t last) { return character >= first && character <= last; };
  // Controls; then the marks that reorder, join or break text.
  return character < 0x20 || within(0x7F, 0x9F) || character == 0x061C || within(0x200B, 0x200F) ||
         within(0x2028, 0x202E) || within(0x2060, 0x206F) || character == 0xFEFF;
}

int columns_in(std::string_view text) {
  int columns = 0;
  while (!text.empty()) columns += columns_of(take_character(text));
  return columns;
}

// Takes as much off the front as fits.
std::string_view take_columns(std::string_view& text, int columns) {
  const std::string_view whole = text;
  for (std::string_view rest = text; !rest.empty(); text = rest) {
    columns -= columns_of(take_character(rest));
    if (columns < 0) break;
  }
  return whole.substr(0, whole.size() - text.size());
}

}  // namespace

int columns_of(char32_t character) {
  const bool is_ours = character < 0x300 || character == U'…' || (character >= U'←' && character <= U'↓') ||
                       (character >= 0x2500 && character <= 0x259F);
  return is_ours ? 1 : character_columns(character);
}

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; })) return std::string(text);
  std::string safe;
  while (!text.empty()) {
    const char32_t character = take_character(text);
    if (!is_invisible(character)) {
      append_character(safe, character);
    } else {
      const auto code = static_cast<unsigned>(character);
      safe += code < 0x100 ? formatted("\\x{:02x}", code) : formatted("\\u{:04x}", code);
    }
  }
  return safe;
}

Line& Line::add(std::string_view text, Tone tone) {
  if (text.empty()) return *this;
  std::string safe = printable(text);
  width_ += columns_in(safe);
  if (!spans_.empty() && spans_.back().tone == tone) {
    spans_.back().text += safe;
  } else {
    spans_.push_back({std::move(safe), tone});
  }
  return *this;
}

Line& Line::append(const Line& other) {
  spans_.insert(spans_.end(), other.spans_.begin(), other.spans_.end());
  width_ += other.width_;
  return *this;
}

Line& Line::pad_to(int columns) { return add(repeated(" ", columns - width_)); }

Line Line::right_aligned(int columns) const { return Line(repeated(" ", columns - width_)).append(*this); }

Line Line::cut_to(int columns) const {
  if (width_ <= columns) return *this;
  Line cut;
  for (const Span& span : spans_) {
    if (columns <= 0) break;
    std::string_view rest = span.text;
    cut.add(take_columns(rest, columns - 1 - cut.width()), span.tone);
    if (!rest.empty()) return cut.add("…", span.tone);
  }
  return cut;
}

std::string Line::text() const {
  std::string all;
  for (const Span& span : spans_) all += span.text;
  return all;
}

void append(Page& page, const Page& more) { page.insert(page.end(), more.begin(), more.end()); }

Page cut_to(Page page, int columns) {
  for (Line& line : page) line = line.cut_to(columns);
  return page;
}

void append_paragraph(Page& page, const Page& more) {
  if (!page.empty() && !more.empty()) page.emplace_back();
  append(page, more);
}

int width_of(const Page& page) {
  int widest = 0;
  for (const Line& line : page) widest = std::max(widest, line.width());
  return widest;
}

std::string repeated(std::string_view text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

Page wrapped(const Line& lead, std::string_view text, int columns, Tone tone) {
  const int room = std::max(columns - lead.width(), 8);
  const std::string safe = printable(text);
  std::string_view rest = safe;
  Page page;
  do {
    std::string_view after = rest;
    std::string_view part = take_columns(after, room);
    const std::size_t space = part.rfind(' ');
    if (!after.empty() && after.front() != ' ' && space != std::string_view::npos) part = part.substr(0, space + 1);
    page.push_back((page.empty() ? Line(lead) : Line().pad_to(lead.width())).add(trim(part), tone));
    rest = trim(rest.substr(part.size()));
  } while (!rest.empty());
  return page;
}

}  // namespace gpufacts
