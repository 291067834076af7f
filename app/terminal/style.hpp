#pragma once

#include <array>
#include <optional>
#include <string>

#include "os/streams.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

using Rgb = std::array<int, 3>;
/// For the tones art, art_frame, label and value.
using Palette = std::array<Rgb, 4>;

/// What an output stream can show.
struct Style {
  bool color = false;
  bool unicode = false;
  int width = 80;
  std::optional<Palette> palette{};

  static Style of(Stream stream);

  [[nodiscard]] std::string render(const Line& line) const;
  [[nodiscard]] std::string render(const Page& page) const;
};

/// As LINES says, or else its terminal.
int lines_of_stream(Stream stream);

/// Replaces each other character by ASCII of the same width, so that layouts hold.
std::string in_ascii(std::string_view text);

}  // namespace gpufacts
