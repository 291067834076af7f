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

/// The words before each line of one source. Those of a time differ from line to line.
class LinePrefix {
 public:
  explicit LinePrefix(std::string_view start) {
    if (start.size() > longest_line_prefix) return;
    for (std::string_view before, word = take_word(start); !word.empty();
         before = std::exchange(word, take_word(start)))
      words_.push_back(is_part_of_a_time(word, before) ? any_time : word);
  }

  [[nodiscard]] bool is_empty() const { return words_.empty(); }

  /// Without its times.
  [[nodiscard]] std::string source() const {
    std::string text;
    for (const std::string_view word : words_) text += word == any_time ? "" : formatted("{} ", word);
    return valid_utf8(trim(text));
  }

  /// Nothing for a line that lacks the prefix.
  [[nodiscard]] std::optional<std::string_view> rest_of(std::string_view line) const {
    std::string_view before;
    for (const std::string_view& wanted : words_) {
      const std::string_view start = line;
      const std::string_view word = take_word(line);
      if (&wanted == &words_.back() && is_joined_to_text(word, wanted))
        return start.substr(start.find(wanted) + wanted.size());
      if (wanted == any_time ? !is_part_of_a_time(word, before) : word != wanted) return std::nullopt;
      before = word;
    }
    return line;
  }

 private:
  static constexpr std::string_view any_time{};
  std::vector<std::string_view> words_;
};

/// What shows that a line is of a document, or of a failure to make one.
std::optional<std::string_view> telling_words_in(std::string_view line, std::string_view marker) {
  if (contains(line, marker)) return marker;
  for (const std::string_view opening : smi::failure_openings) {
    if (contains(line, opening)) return opening;
  }
  return std::nullopt;
}

[[noreturn]] void refuse_sources(const LinePrefix& one, const LinePrefix& other) {
  throw Error(ErrorCode::bad_input,
              formatted("it mixes the output of several sources, such as \"{}\" and \"{}\". Keep the lines of one with "
                        "grep, or save a file for each",
                        one.source(), other.source()));
}

}  // namespace

std::string without_line_prefixes(std::string text, std::string_view marker) {
  const std::string_view whole = text;
  const std::size_t first_line = whole.rfind('\n', whole.find(marker)) + 1;
  const std::string_view before_the_document = prefix_in(whole.substr(first_line), marker);
  const LinePrefix prefix(before_the_document);
  if (prefix.is_empty()) return text;

  std::string kept;
  std::size_t lines_kept = 0;
  for (const std::string_view line : split(whole, '\n')) {
    if (const auto rest = prefix.rest_of(line)) {
      kept.append(*rest).push_back('\n');
      ++lines_kept;
    } else if (const auto telling = telling_words_in(line, marker)) {
      const LinePrefix other(prefix_in(line, *telling));
      if (!other.is_empty()) refuse_sources(prefix, other);
      // Standard error may have got no prefix.
      if (*telling != marker) kept.append(line).push_back('\n');
    }
  }
  // Words before the first line alone are no prefix.
  return lines_kept > 1 ? kept : text.substr(first_line + before_the_document.size());
}

}  // namespace gpufacts
