#include "base/secret_shapes.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace gpufacts::secrets {
namespace {

constexpr std::size_t shortest_random_value = 16;
constexpr std::size_t shortest_surely_random_word = 20;
/// Of the neighbouring characters in a name, about 80% are familiar pairs. In what a machine drew, about 25% are.
constexpr double familiar_share_of_a_name = 0.65;
constexpr double familiar_share_of_an_odd_name = 0.5;

/// For each of a to z, the letters that often follow it in English words: the 250 commonest pairs.
constexpr std::array<std::string_view, 26> followers{"bcdgiklmnprstuvxy",
                                                     "aeilorsuy",
                                                     "acehiklorstu",
                                                     "adeilorsu",
                                                     "abcdefgilmnoprstvwxy",
                                                     "aefilorsu",
                                                     "aehilnrsu",
                                                     "aeiort",
                                                     "abcdefglmnoprstvxz",
                                                     "",
                                                     "eis",
                                                     "adeilostuy",
                                                     "abeimopsu",
                                                     "acdefgiklnostuv",
                                                     "abcdfgiklmnoprstuvw",
                                                     "aeiloprstuy",
                                                     "u",
                                                     "acdefgiklmnoprstuy",
                                                     "acehilopstuy",
                                                     "acdehilmoprstuy",
                                                     "abceilmnprst",
                                                     "aei",
                                                     "aeinor",
                                                     "ept",
                                                     "nps",
                                                     "e"};

bool is_hex_digit(char c) { return is_digit(c) || is_any(c, "abcdefABCDEF"); }

bool is_familiar_pair(char left, char right) {
  if (is_digit(left) && is_digit(right)) return true;
  if (!is_letter(left) || !is_letter(right) || (is_lower(left) && is_upper(right))) return false;
  const auto small = [](char c) { return is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c; };
  return is_any(small(right), followers[static_cast<std::size_t>(small(left) - 'a')]);
}

/// Names have many separators, so only the pairs within their parts count, and those parts must be long.
bool is_unreadable(std::string_view value, double share_of_a_name) {
  constexpr std::size_t shortest_drawn_part = 12;
  const auto is_separator = [](char c) { return is_any(c, "-_./="); };
  std::size_t pairs = 0;
  std::size_t familiar = 0;
  for (std::string_view rest = value; !rest.empty();) {
    const std::string_view part(rest.begin(), std::ranges::find_if(rest, is_separator));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    if (part.size() < shortest_drawn_part || std::ranges::all_of(part, is_digit)) continue;
    // Hex has too many digits for its pairs to tell.
    const auto hex_digits = static_cast<std::size_t>(std::ranges::count_if(part, is_hex_digit));
    if (hex_digits >= shortest_random_value && hex_digits * 10 >= part.size() * 9) return true;
    pairs += part.size() - 1;
    for (std::size_t i = 1; i < part.size(); ++i) familiar += is_familiar_pair(part[i - 1], part[i]);
  }
  return pairs * 3 > value.size() && static_cast<double>(familiar) < share_of_a_name * static_cast<double>(pairs);
}

bool is_uuid(std::string_view value) {
  constexpr std::string_view form = "00000000-0000-0000-0000-000000000000";
  return std::ranges::equal(value, form,
                            [](char c, char wanted) { return wanted == '-' ? c == '-' : is_hex_digit(c); });
}

/// Four or more groups of one size, as stream keys and licence keys have.
bool is_in_groups(std::string_view value) {
  const std::vector<std::string_view> groups = split(value, '-');
  return groups.size() >= 4 &&
         std::ranges::all_of(groups, [&](std::string_view group) { return group.size() == groups[0].size(); });
}

/// For a token that happens to have many separators: about every second character begins a run of digits or of one
/// case.
bool changes_often(std::string_view value) {
  constexpr std::size_t most_characters_for_each_change = 4;
  std::size_t changes = 0;
  for (std::size_t i = 1; i < value.size(); ++i) {
    const char left = value[i - 1];
    const char right = value[i];
    changes += (is_lower(left) && is_upper(right)) || (is_letter(left) && is_digit(right)) ||
               (is_digit(left) && is_letter(right));
  }
  return changes * most_characters_for_each_change >= value.size();
}

}  // namespace

bool is_environment_name(std::string_view name) {
  return !name.empty() && is_upper(name.front()) &&
         std::ranges::all_of(name, [](char c) { return is_in_identifier(c) && !is_lower(c); });
}

bool is_path(std::string_view value) {
  // Base 64 may begin with a slash too, but has capitals and no dot.
  const bool is_absolute = value.starts_with('/') && (contains(value, ".") || std::ranges::none_of(value, is_upper));
  if (is_absolute || value.starts_with("./") || value.starts_with("../") || value.starts_with("~/")) return true;
  const std::string_view extension = contains(value, ".") ? value.substr(value.rfind('.') + 1) : "";
  return is_among(extension, "bin ckpt crt csv gguf json jsonl parquet pem pt py safetensors sh tar toml txt yaml yml");
}

bool is_model_name(std::string_view value) {
  const std::vector<std::string_view> parts = split(value, '/');
  return parts.size() == 2 && !looks_random(value) && std::ranges::all_of(parts, [](std::string_view part) {
           return part.size() > 1 && std::ranges::all_of(part, is_in_name);
         });
}

bool looks_random(std::string_view value) {
  if (value.size() < shortest_random_value || !std::ranges::all_of(value, is_encoded) || is_path(value)) return false;
  return is_uuid(value) || is_in_groups(value) || changes_often(value) ||
         is_unreadable(value, familiar_share_of_a_name);
}

bool is_surely_random(std::string_view word) {
  if (word.size() < shortest_surely_random_word || is_path(word)) return false;
  // A slash belongs to base 64 only among capitals, and where no folder's name comes first.
  const std::string_view first_part = word.substr(0, word.find('/'));
  const bool may_be_base_64 = word.find_first_of("-_.") == word.npos && std::ranges::any_of(word, is_upper) &&
                              !std::ranges::all_of(first_part, is_lower);
  if (first_part != word)
    return may_be_base_64 && (changes_often(word) || is_unreadable(word, familiar_share_of_an_odd_name));
  return is_uuid(word) || is_unreadable(word, familiar_share_of_an_odd_name);
}

bool is_issued_token(std::string_view word) {
  constexpr std::array<std::string_view, 32> prefixes{
      "AIza",   "api_org_", "dapi",   "dckr_pat_", "eyJ",   "gho_",  "ghp_",   "ghr_",  "ghs_",  "ghu_", "github_pat_",
      "glpat-", "gsk_",     "hf_",    "hvs.",      "lsv2_", "npm_",  "nvapi-", "pplx-", "pypi-", "r8_",  "rpa_",
      "sk-",    "sk_",      "tskey-", "wandb_v1_", "xai-",  "xapp-", "xoxa-",  "xoxb-", "xoxp-", "ya29."};
  // No name has so many letters and digits in a row.
  constexpr std::size_t longest_word = 29;
  if (word.size() < shortest_random_value) return false;
  // An access key of AWS has a fixed form.
  if (word.size() == 20 && is_among(word.substr(0, 4), "AKIA ASIA") && is_environment_name(word) &&
      !contains(word, "_"))
    return true;
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) {
    if (!word.starts_with(prefix)) return false;
    const std::string_view rest = word.substr(prefix.size());
    return looks_random(rest) || std::min(rest.find_first_of("_-."), rest.size()) > longest_word;
  });
}

}  // namespace gpufacts::secrets
