#include "views/fetch.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "commands/commands.hpp"
#include "commands/source.hpp"

namespace gpufacts {
namespace {

constexpr Option card_number{"--gpu", "-g", "N", "Show the GPU with this index"};
constexpr Option card_list{"--list-gpus", "-l", "", "List the GPUs instead"};
constexpr Option card_colors{"--color", "-c", "SCHEME",
                             "nvidia, or four R,G,B colours joined by colons: two for the art, two for the text"};

Palette parse_palette(const std::string& scheme) {
  if (scheme == "nvidia") return {{{118, 185, 0}, {140, 140, 140}, {118, 185, 0}, {140, 140, 140}}};
  const auto refuse = [&](const std::string& fault) {
    refuse_arguments(formatted("--color takes nvidia, or four R,G,B joined by colons; {}", fault));
  };
  Palette palette{};
  const auto colors = split(scheme, ':');
  if (colors.size() != palette.size()) refuse(formatted("\"{}\" has {}", scheme, counted(colors.size(), "part")));
  for (std::size_t color = 0; color < colors.size(); ++color) {
    const auto channels = split(colors[color], ',');
    if (channels.size() != 3) refuse(formatted("\"{}\" is not three numbers", colors[color]));
    for (std::size_t channel = 0; channel < channels.size(); ++channel) {
      const std::int64_t level = parse_integer(channels[channel]).value_or(-1);
      if (level < 0 || level > 255) refuse(formatted("\"{}\" is not from 0 to 255", channels[channel]));
      palette.at(color).at(channel) = static_cast<int>(level);
    }
  }
  return palette;
}

int run_fetch(const Arguments& given) {
  given.forbid_together(card_number, option::id);
  Arguments arguments = given;
  if (const auto index = given.integer(card_number, 0, 999)) arguments.values[option::id.name] = std::to_string(*index);
  std::optional<Palette> palette;
  if (const auto scheme = given.text(card_colors)) palette = parse_palette(*scheme);
  if (given.has(card_list)) return show_machine(arguments, gpu_list_fields(), gpu_list_view);
  return show_machine(arguments, fetch_fields(), fetch_view, palette);
}

}  // namespace

Command fetch_command() {
  return {"fetch", "Show a card for each model of GPU: chip, cores, memory and peak rates",
          with_source_options({card_number, card_list, card_colors}), run_fetch};
}

}  // namespace gpufacts
