#include "base/text.hpp"

#include <boost/locale/utf.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <numeric>

namespace gpufacts {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i <= to.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

bool is_letter_or_digit(char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

template <class Number, class... Base>
std::optional<Number> parse_whole(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto is_space = [](char one) { return one == ' ' || one == '\t' || one == '\r' || one == '\n'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string_view take_word(std::string_view& text) {
  // find_first_of would call memchr for each character.
  const auto is_blank = [](char byte) { return byte == ' ' || byte == '\t' || byte == '\r'; };
  text = {std::ranges::find_if_not(text, is_blank), text.end()};
  const std::string_view word(text.begin(), std::ranges::find_if(text, is_blank));
  text.remove_prefix(word.size());
  return word;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string result;
  for (const std::string& part : parts) {
    if (&part != &parts.front()) result += separator;
    result += part;
  }
  return result;
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool is_among(std::string_view name, std::string_view names) {
  if (name.empty()) return false;
  for (auto start = names.find(name); start != std::string_view::npos; start = names.find(name, start + 1)) {
    const auto end = start + name.size();
    const bool is_whole = (start == 0 || names[start - 1] == ' ') && (end == names.size() || names[end] == ' ');
    if (is_whole) return !contains(name, " ");
  }
  return false;
}

bool contains_word(std::string_view text, std::string_view word) {
  for (auto start = text.find(word); start != std::string_view::npos; start = text.find(word, start + 1)) {
    const auto end = start + word.size();
    const bool starts_word = start == 0 || !is_letter_or_digit(text[start - 1]);
    if (starts_word && (end == text.size() || !is_letter_or_digit(text[end]))) return true;
  }
  return false;
}

std::optional<std::int64_t> parse_integer(std::string_view text, int base) {
  if (base == 16 && (text.starts_with("0x") || text.starts_with("0X"))) text.remove_prefix(2);
  return parse_whole<std::int64_t>(text, base);
}

std::optional<double> parse_real(std::string_view text) {
  const auto number = parse_whole<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::optional<double> parse_size(std::string_view text) {
  const std::string typed = lower(trim(text));
  const std::size_t digits = std::min(typed.find_first_not_of("0123456789."), typed.size());
  const std::optional<double> number = parse_real(typed.substr(0, digits));
  const std::string_view unit = trim(std::string_view(typed).substr(digits));
  constexpr std::string_view prefixes = "kmgt";
  const std::size_t power = unit.empty() ? std::string_view::npos : prefixes.find(unit.front());
  const bool has_unit =
      power != std::string_view::npos && (unit.size() == 1 || unit.substr(1) == "b" || unit.substr(1) == "ib");
  if (!number || !has_unit) return std::nullopt;
  const double bytes = *number * std::pow(1024, power + 1);
  return bytes <= 0x1p60 ? std::optional(bytes) : std::nullopt;
}

char32_t take_character(std::string_view& text) {
  auto next = text.begin();
  const char32_t character = Utf8::decode(next, text.end());
  const bool is_valid = boost::locale::utf::is_valid_codepoint(character);
  text.remove_prefix(is_valid ? static_cast<std::size_t>(next - text.begin()) : 1);
  return is_valid ? character : replacement_character;
}

void append_character(std::string& text, char32_t character) { Utf8::encode(character, std::back_inserter(text)); }

bool is_ascii(std::string_view text) {
  return !has_byte(text, [](char byte) { return byte & 0x80; });
}

std::string valid_utf8(std::string_view text) {
  if (is_ascii(text)) return std::string(text);
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) append_character(result, take_character(text));
  return result;
}

std::string range_list(const std::vector<unsigned>& numbers) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(std::to_string(numbers[first]) + (last > first ? "-" + std::to_string(numbers[last]) : ""));
  }
  return join(ranges, ",");
}

std::vector<unsigned> numbers_in_ranges(std::string_view list) {
  std::vector<unsigned> numbers;
  for (const std::string_view range : split(list, ',')) {
    const auto ends = split(range, '-');
    const std::int64_t last = parse_integer(ends.back()).value_or(-1);
    for (std::int64_t number = parse_integer(ends.front()).value_or(0); number <= last; ++number) {
      numbers.push_back(static_cast<unsigned>(number));
    }
  }
  return numbers;
}

std::string_view nearest_word(std::string_view mistyped, const std::vector<std::string_view>& words) {
  const std::string wanted = lower(trim(mistyped.substr(0, 100)));
  std::string_view nearest;
  std::size_t least = wanted.size() / 4 + 2;
  for (const std::string_view word : words) {
    const std::size_t distance = edit_distance(wanted, lower(word));
    if (word.empty() || distance >= least) continue;
    least = distance;
    nearest = word;
  }
  return nearest;
}

std::string counted(std::size_t count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

bool is_a_windows_path(std::string_view path) {
  return path.substr(std::min<std::size_t>(path.size(), 1)).starts_with(":\\") || path.starts_with(R"(\\)");
}

std::string_view base_name(std::string_view path) {
  return path.substr(path.find_last_of(is_a_windows_path(path) ? "\\/" : "/") + 1);
}

std::string shell_quoted(std::string_view word) {
  std::string text = "'";
  for (const char letter : word) text += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  return text + "'";
}

}  // namespace gpufacts
