#include "base/secret_pairs.hpp"

#include <utility>

#include "base/secret_shapes.hpp"
#include "base/text.hpp"

namespace gpufacts::secrets {
namespace {

/// Room for a long value, or for a description between the two keys.
constexpr std::size_t longest_pair = 2 * longest_look;

bool is_after_a_key(char c) { return is_any(c, "\"'\\ "); }

/// What the two keys of a pair have in common, as `Parameter` in `ParameterKey` and `ParameterValue`.
std::optional<std::string_view> stem_of(const Scanner& text, Span key,
                                        std::initializer_list<std::string_view> endings) {
  const std::string_view word = text.of(key);
  const auto ending = std::ranges::find_if(endings, [&](std::string_view one) { return word.ends_with(one); });
  if (ending == endings.end()) return std::nullopt;
  const bool is_key = word.starts_with('-') || is_any(text.at(text.skip(key.end, is_after_a_key)), ":=");
  // Helm's pairs are told apart by their index: `env[0].name`.
  std::size_t start = key.start;
  while (is_any(text.at(start - 1), "]0123456789")) --start;
  return is_key ? std::optional(text.between(start, key.end - ending->size())) : std::nullopt;
}

std::optional<std::string_view> stem_of_a_name(const Scanner& text, Span key) {
  // A JSON patch has a path for a name.
  if (text.of(key) == "path" && is_quote(text.at(key.start - 1))) return stem_of(text, key, {"path"});
  return stem_of(text, key, {"name", "Name", "NAME", "key", "Key", "KEY"});
}

std::optional<std::string_view> stem_of_a_value(const Scanner& text, Span key) {
  return stem_of(text, key, {"value", "Value", "VALUE"});
}

bool is_bare(std::string_view stem) {
  return std::ranges::all_of(stem, [](char c) { return is_any(c, "-."); });
}

/// `OptionName` goes with `Value`, but `--run-name` does not go with `--clip-value`.
bool go_together(std::string_view one, std::string_view other) {
  return one == other || is_bare(one) || is_bare(other);
}

/// Of the name that this key gives. A path such as `/prod/db/password` is judged by its last part.
Kind kind_of_name(const Scanner& text, Span key) {
  const std::size_t start = text.skip(key.end, [](char c) { return !is_in_name(c); });
  const std::string_view path = text.between(start, text.skip(start, [](char c) { return is_in_name(c) || c == '/'; }));
  return kind_of(path.substr(path.rfind('/') + 1));
}

/// Between two objects of JSON, or before an item of YAML.
bool begins_an_item(std::string_view gap, std::string_view word) {
  return gap.find('{', gap.find('}')) != gap.npos || (word == "-" && contains(gap, "\n"));
}

/// Of the names after a value's key, up to the one that is surely its own.
Kind kind_of_next_names(const Scanner& text, Span key, std::string_view stem) {
  Scanner rest(text.between(key.end, key.end + longest_pair));
  Kind kind = Kind::none;
  for (Span word = rest.next_name(); word.start < word.end; word = rest.next_name()) {
    if (rest.of(word) == text.of(key) && stem_of_a_value(rest, word)) break;
    const std::optional<std::string_view> names_stem = stem_of_a_name(rest, word);
    if (names_stem && go_together(stem, *names_stem)) kind = std::max(kind, kind_of_name(rest, word));
    if (names_stem == stem) break;
  }
  return kind;
}

}  // namespace

void Pairs::note_name(const Scanner& text, Span key, std::string_view stem) {
  const bool has_its_value = std::exchange(lone_value_, std::nullopt) == stem;
  lone_name_ = has_its_value ? std::nullopt : std::optional(stem);
  const Kind kind = kind_of_name(text, key);
  if (kind != Kind::none && (!secret_ || secret_->stem == stem || kind >= secret_->kind)) {
    secret_ = {.stem = stem, .kind = kind, .place = key.start};
  } else if (secret_ && secret_->stem == stem) {
    secret_.reset();
  }
}

Kind Pairs::kind_of_value(const Scanner& text, Span key, std::string_view stem) {
  const bool has_its_name = std::exchange(lone_name_, std::nullopt) == stem;
  lone_value_ = has_its_name ? std::nullopt : std::optional(stem);
  Kind kind = has_its_name ? Kind::none : kind_of_next_names(text, key, stem);
  if (secret_ && go_together(stem, secret_->stem)) kind = std::max(kind, secret_->kind);
  if (secret_ && secret_->stem == stem) secret_.reset();
  return kind;
}

Kind Pairs::follow(const Scanner& text, Span previous, Span name, std::string_view gap) {
  const std::string_view word = text.of(name);
  if (secret_ && (begins_an_item(gap, word) || name.start > secret_->place + longest_pair)) secret_.reset();
  // The name of what holds a list of pairs is none of theirs.
  if (contains(gap, "{") || contains(gap, "(") || word == "-") lone_name_ = lone_value_ = std::nullopt;
  if (const auto stem = stem_of_a_name(text, name)) note_name(text, name, *stem);
  const std::optional<std::string_view> stem = stem_of_a_value(text, name);
  if (!stem) return Kind::none;
  // `"adminPassword": {"value": "abc"}`
  const bool is_nested = stem->empty() && contains(gap, ":") && !contains(gap, ",");
  return std::max(kind_of_value(text, name, *stem), is_nested ? kind_of(text.of(previous)) : Kind::none);
}

}  // namespace gpufacts::secrets
