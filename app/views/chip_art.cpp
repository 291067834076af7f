#include "views/chip_art.hpp"

#include <array>

#include "base/text.hpp"

namespace gpufacts {

Page chip_art(std::string_view inscription) {
  constexpr int inscription_columns = 9;
  constexpr std::array drawing{
      "    ╷ ╷ ╷ ╷ ╷ ╷ ╷ ╷ ╷ ╷ ╷    ", " ╭──┴─┴─┴─┴─┴─┴─┴─┴─┴─┴─┴──╮ ", "─┤ ░░░ ░░░ ░░░ ░░░ ░░░ ░░░ ├─",
      " │                         │ ", "─┤ ███ ███ ███ ███ ███ ███ ├─", " │ ▀▀▀ ▀▀▀ ▀▀▀ ▀▀▀ ▀▀▀ ▀▀▀ │ ",
      "─┤ ███ ╭─────────────╮ ███ ├─", " │ ▀▀▀ │             │ ▀▀▀ │ ", "─┤ ███ │  @  │ ███ ├─",
      " │ ▄▄▄ │             │ ▄▄▄ │ ", "─┤ ███ ╰─────────────╯ ███ ├─", " │ ▄▄▄ ▄▄▄ ▄▄▄ ▄▄▄ ▄▄▄ ▄▄▄ │ ",
      "─┤ ███ ███ ███ ███ ███ ███ ├─", " │                         │ ", "─┤ ░░░ ░░░ ░░░ ░░░ ░░░ ░░░ ├─",
      " ╰──┬─┬─┬─┬─┬─┬─┬─┬─┬─┬─┬──╯ ", "    ╵ ╵ ╵ ╵ ╵ ╵ ╵ ╵ ╵ ╵ ╵    ",
  };
  const Line word = Line(inscription, Tone::label).cut_to(inscription_columns);
  Page page;
  for (std::string_view row : drawing) {
    Line& line = page.emplace_back();
    while (!row.empty()) {
      const char32_t character = take_character(row);
      std::string glyph;
      append_character(glyph, character);
      if (character == '@') {
        line.append(word.indented((inscription_columns - word.width()) / 2).pad_to(inscription_columns));
      } else {
        const bool is_silicon = std::u32string_view(U"█▀▄").find(character) != std::u32string_view::npos;
        line.add(glyph, character == ' ' ? Tone::plain : is_silicon ? Tone::art : Tone::art_frame);
      }
    }
  }
  return page;
}

}  // namespace gpufacts
