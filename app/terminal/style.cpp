#include "terminal/style.hpp"

#include <algorithm>
#include <climits>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/environment.hpp"

namespace gpufacts {
namespace {

std::string variable(const char* name) { return environment_variable(name).value_or(""); }

int columns_of_stream(Stream stream) {
  const std::int64_t asked = parse_integer(variable("COLUMNS")).value_or(0);
  if (asked > 0) return static_cast<int>(std::min<std::int64_t>(asked, 1000));
  return terminal_size(stream).columns;
}

// The terminal's own colours, which its theme keeps legible on its background.
std::string_view attributes_of(Tone tone) {
  switch (tone) {
    case Tone::title: return "1";
    case Tone::faint:
    case Tone::art_frame: return "2";
    case Tone::accent: return "36";
    case Tone::good:
    case Tone::art: return "32";
    case Tone::label: return "1;32";
    case Tone::warning: return "33";
    case Tone::bad: return "1;31";
    case Tone::selected: return "7";
    default: return "";
  }
}

}  // namespace

std::string in_ascii(std::string_view text) {
  constexpr std::u32string_view drawn = U"°µ…·×─│╭╮╰╯┴┬┤├└╷╵█░▁▂▃▄▅▆▇▀↑↓←→━╸";
  constexpr std::string_view plain = "'u~-x-|..''++++`||#.__.-==#=^v<>#=";
  static_assert(drawn.size() == plain.size());
  std::string ascii;
  while (!text.empty()) {
    const char32_t character = take_character(text);
    if (character < 0x80) {
      ascii += static_cast<char>(character);
    } else if (const std::size_t place = drawn.find(character); place != std::u32string_view::npos) {
      ascii += plain[place];
    } else {
      ascii += repeated("?", columns_of(character));
    }
  }
  return ascii;
}

int lines_of_stream(Stream stream) {
  const std::int64_t asked = parse_integer(variable("LINES")).value_or(0);
  return asked > 0 ? static_cast<int>(std::min<std::int64_t>(asked, INT_MAX)) : terminal_size(stream).lines;
}

Style Style::of(Stream stream) {
  const bool color = takes_colors(stream) && variable("NO_COLOR").empty();
  return {color, shows_unicode(stream), columns_of_stream(stream)};
}

std::string Style::render(const Line& line) const {
  std::string text;
  for (const Span& span : line.spans()) {
    std::string attributes(attributes_of(span.tone));
    if (palette && span.tone >= Tone::art) {
      const Rgb& rgb = palette->at(static_cast<std::size_t>(span.tone) - static_cast<std::size_t>(Tone::art));
      attributes = formatted("38;2;{};{};{}", rgb[0], rgb[1], rgb[2]);
    }
    const std::string shown = unicode ? span.text : in_ascii(span.text);
    text += color && !attributes.empty() ? formatted("\x1b[{}m{}\x1b[0m", attributes, shown) : shown;
  }
  return text.erase(text.find_last_not_of(' ') + 1);
}

std::string Style::render(const Page& page) const {
  std::string text;
  for (const Line& line : page) text += render(line) + "\n";
  return text;
}

}  // namespace gpufacts
