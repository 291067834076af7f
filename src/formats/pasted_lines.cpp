#include "formats/pasted_lines.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpufacts {
namespace {

constexpr std::size_t longest_prompt = 200;

/// Of what stands before the "$" or "#". Nothing if that is no prompt.
std::optional<std::string_view> host_in_prompt(std::string_view prompt) {
  const std::size_t at = prompt.find('@');
  if (at == nowhere) return std::nullopt;
  const std::string_view host = prompt.substr(at + 1, prompt.find_first_of(": ", at) - at - 1);
  const std::string_view folder = prompt.substr(at + 1 + host.size());
  const bool is_debians = folder.starts_with(":~") || folder.starts_with(":/");
  const bool is_red_hats = folder.starts_with(' ') && folder.ends_with(']');
  return is_debians || is_red_hats ? std::optional(host) : std::nullopt;
}

}  // namespace

std::string_view unquoted(std::string_view line) {
  while (line.starts_with('>')) line.remove_prefix(line.starts_with("> ") ? 2 : 1);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

std::optional<Prompt> prompt_in(std::string_view line) {
  line = unquoted(line);
  const std::string_view start = line.substr(0, longest_prompt);
  const std::size_t sign = std::min(start.find("$ "), start.find("# "));
  if (sign == nowhere) return std::nullopt;
  const auto host = line.starts_with('$') ? "" : host_in_prompt(line.substr(0, sign));
  if (!host) return std::nullopt;
  const Prompt prompt{*host, trim(line.substr(sign + 1))};
  std::string_view rest = prompt.command;
  const std::string_view target = take_word(rest) == "ssh" ? take_word(rest) : "";
  if (target.empty() || target.starts_with('-')) return prompt;
  return Prompt{target.substr(target.find('@') + 1), trim(rest)};
}

std::string unwrapped_table(std::string_view table) {
  std::string joined;
  // A terminal wraps every line where it wraps the border, even within a word. A mail wraps only at a blank.
  std::pair<std::size_t, std::size_t> pieces_of_the_border;
  std::string_view before;
  for (const std::string_view quoted : split(table, '\n')) {
    const std::string_view line = unquoted(quoted);
    const std::pair pieces(before.size(), line.size());
    if (before.starts_with("+-") && before.ends_with('-') && line.ends_with('+')) pieces_of_the_border = pieces;
    joined.append(pieces == pieces_of_the_border ? "" : " ").append(line);
    before = line;
  }
  return joined;
}

}  // namespace gpufacts
