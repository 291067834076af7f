#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Small string helpers. None depends on the locale.
namespace gpufacts {

inline constexpr std::size_t nowhere = std::string_view::npos;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
/// Takes the first word off the front, with the blanks before it.
std::string_view take_word(std::string_view& text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
bool contains(std::string_view text, std::string_view part);
/// Takes the names with a blank between them.
bool is_among(std::string_view name, std::string_view names);
/// Whether `word` occurs with no letter or digit on either side: "L40" is not in "L40S".
bool contains_word(std::string_view text, std::string_view word);

/// The whole text as a number, or nothing. Base 16 allows a leading "0x".
std::optional<std::int64_t> parse_integer(std::string_view text, int base = 10);
/// The whole text as a finite number, or nothing.
std::optional<double> parse_real(std::string_view text);
/// The bytes in "20G", "512MiB" or "1.5 gb", all in powers of 1024. Nothing without a unit, or beyond an exbibyte.
std::optional<double> parse_size(std::string_view text);

inline constexpr char32_t replacement_character = 0xFFFD;
/// Takes one character off the front of a text that is not empty. A byte that is no UTF-8 gives U+FFFD.
char32_t take_character(std::string_view& text);
void append_character(std::string& text, char32_t character);
/// Faster than `any_of`: the compiler takes a block of a fixed size at once, if the test has no branch.
template <class Test>
bool has_byte(std::string_view text, Test test) {
  constexpr std::size_t block = 16;
  unsigned char found = 0;
  for (; text.size() >= block; text.remove_prefix(block)) {
    for (std::size_t i = 0; i < block; ++i) found |= static_cast<unsigned char>(test(text[i]));
  }
  for (const char byte : text) found |= static_cast<unsigned char>(test(byte));
  return found != 0;
}
bool is_ascii(std::string_view text);
std::string valid_utf8(std::string_view text);

/// Ascending numbers as the kernel lists CPUs: "0-3,8".
std::string range_list(const std::vector<unsigned>& numbers);
/// The inverse, for a list that range_list wrote.
std::vector<unsigned> numbers_in_ranges(std::string_view list);
/// The word that a user most likely meant, or nothing when none is near.
std::string_view nearest_word(std::string_view mistyped, const std::vector<std::string_view>& words);
std::string_view base_name(std::string_view path);
/// Whether it starts with a drive or a server. Only then does a backslash end a folder, since Linux has it in names.
bool is_a_windows_path(std::string_view path);
/// As one word of sh.
std::string shell_quoted(std::string_view word);
/// "1 GPU", "2 GPUs".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace gpufacts
