#include "formats/line_prefix.hpp"

#include <algorithm>
#include <array>
#include <gpufacts/error.hpp>

#include "base/format.hpp"
#include "base/text.hpp"
#include "formats/smi_failures.hpp"

namespace gpufacts {
namespace {

constexpr std::size_t longest_line_prefix = 300;

bool is_month(std::string_view word) {
  return word.size() == 3 && contains_word("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec", word);
}

// No space follows mpirun's colon, or the ">" of some mail programs. But ">>" is another prefix.
bool is_joined_to_text(std::string_view word, std::string_view prefix) {
  if (!prefix.ends_with(':') && !prefix.ends_with('>')) return false;
  return word.starts_with(prefix) && !word.substr(prefix.size()).starts_with('>');
}

/// What a line has before the document's own text.
std::string_view prefix_in(std::string_view line, std::string_view marker) {
  constexpr auto openings = std::to_array<std::string_view>({"{\"", "{ \"", "\"format\"", "<?xml", "<!DOCTYPE"});
  line = line.substr(0, line.find(marker));
  for (const std::string_view opening : openings) line = line.substr(0, line.find(opening));
  return line;
}

/// What shows that a line is of a document, or of a failure to make one.
std::optional<std::string_view> telling_words_in(std::string_view line, std::string_view marker) {
  if (contains(line, marker)) return marker;
  for (const std::string_view opening : smi::failure_openings) {
    if (contains(line, opening)) return opening;
  }
  return std::nullopt;
}

/// From the start of the marker's line.
std::string_view from_the_line_of(std::string_view marker, std::string_view text) {
  return text.substr(text.rfind('\n', text.find(marker)) + 1);
}

}  // namespace

// Such as 2026-01-31T09:51:13.997Z, [09:51:13] or 12.5; but not a rank, "3:", or an address, "10.0.0.1:".
bool is_part_of_a_time(std::string_view word, std::string_view word_before) {
  constexpr std::string_view digits = "0123456789";
  constexpr std::ptrdiff_t dots_in_an_address = 3;
  if (is_month(word) || (is_month(word_before) && parse_integer(word))) return true;
  const std::size_t end_of_first_number = word.find_first_not_of(digits, word.find_first_of(digits));
  return word.find_first_of(digits, end_of_first_number) != std::string_view::npos &&
         word.find_first_not_of("0123456789-:.,/+TZ[]") == std::string_view::npos &&
         std::ranges::count(word, '.') != dots_in_an_address;
}

void refuse_sources(const LinePrefix& one, const LinePrefix& other) {
  throw Error(ErrorCode::bad_input,
              formatted("it mixes the output of several sources, such as \"{}\" and \"{}\". Keep the lines of one with "
                        "grep, or save a file for each",
                        one.source(), other.source()));
}

LinePrefix::LinePrefix(std::string_view start) {
  if (start.size() > longest_line_prefix) return;
  for (std::string_view before, word = take_word(start); !word.empty(); before = std::exchange(word, take_word(start)))
    words_.emplace_back(is_part_of_a_time(word, before) ? "" : word);
}

LinePrefix LinePrefix::before(std::string_view marker, std::string_view text) {
  return LinePrefix(prefix_in(from_the_line_of(marker, text), marker));
}

std::string LinePrefix::source() const {
  std::string text;
  for (const std::string& word : words_) text += word.empty() ? "" : word + " ";
  return valid_utf8(trim(text));
}

std::optional<std::string_view> LinePrefix::rest_of(std::string_view line) const {
  std::string_view before;
  for (const std::string& wanted : words_) {
    const std::string_view start = line;
    const std::string_view word = take_word(line);
    if (&wanted == &words_.back() && is_joined_to_text(word, wanted))
      return start.substr(start.find(wanted) + wanted.size());
    if (wanted.empty() ? !is_part_of_a_time(word, before) : word != wanted) return std::nullopt;
    before = word;
  }
  return line;
}

std::string LinePrefix::taken_off(std::string_view text, std::string_view marker) const {
  std::string kept;
  for (const std::string_view line : split(text, '\n')) {
    if (const auto rest = rest_of(line)) {
      kept.append(*rest).push_back('\n');
    } else if (const auto telling = telling_words_in(line, marker)) {
      const LinePrefix other(prefix_in(line, *telling));
      if (!other.is_empty()) refuse_sources(*this, other);
      // Standard error may have got no prefix.
      if (*telling != marker) kept.append(line).push_back('\n');
    }
  }
  return kept;
}

std::string_view from_the_marker_on(std::string_view marker, std::string_view text) {
  text = from_the_line_of(marker, text);
  return text.substr(prefix_in(text, marker).size());
}

}  // namespace gpufacts
