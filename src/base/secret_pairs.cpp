#include "base/secret_pairs.hpp"

#include <utility>

namespace gpufacts::secrets {
namespace {

/// As in `env[0].name=PASSWORD,env[0].value=abc`.
constexpr int most_words_up_to_a_value = 3;

/// What the two keys of a pair have in common, as `Parameter` in `ParameterKey` and `ParameterValue`.
std::optional<std::string_view> stem_of(std::string_view key, std::initializer_list<std::string_view> endings) {
  for (const std::string_view ending : endings) {
    if (key.ends_with(ending)) return key.substr(0, key.size() - ending.size());
  }
  return std::nullopt;
}

std::optional<std::string_view> stem_of_a_name(std::string_view key) {
  return stem_of(key, {"name", "Name", "key", "Key"});
}

std::optional<std::string_view> stem_of_a_value(std::string_view key) { return stem_of(key, {"value", "Value"}); }

/// What the first name after a value's key stands for, unless another value comes before it.
Kind kind_of_next_name(const Scanner& text, Span key, std::string_view stem) {
  Scanner rest(text.between(key.end, key.end + 2 * longest_look));
  for (Span word = rest.next_name(); word.start < word.end; word = rest.next_name()) {
    if (stem_of_a_name(rest.of(word)) == stem) return kind_of(rest.of(rest.next_name()));
    if (rest.of(word) == text.of(key)) break;
  }
  return Kind::none;
}

}  // namespace

Kind Pairs::kind_of_value(const Scanner& text, Span key, std::string_view stem) {
  const Kind before = open_ ? open_->kind : Kind::none;
  lacks_a_name_ = !open_ || open_->has_value || open_->stem != stem;
  // Where either name may be its own, the more secret one counts.
  return lacks_a_name_ ? std::max(before, kind_of_next_name(text, key, stem)) : before;
}

Kind Pairs::follow(const Scanner& text, Span name, std::string_view gap) {
  const std::string_view word = text.of(name);
  const bool begins_an_object = gap.find('{', gap.find('}')) != gap.npos;
  if (open_ && (open_->words_left-- == 0 || begins_an_object)) open_.reset();
  const std::optional<std::string_view> value_stem = stem_of_a_value(word);
  const Kind kind = value_stem ? kind_of_value(text, name, *value_stem) : Kind::none;
  if (const auto stem = stem_of_a_name(std::exchange(previous_, word))) {
    open_ = {.stem = *stem,
             .kind = kind_of(word),
             .words_left = most_words_up_to_a_value,
             .has_value = std::exchange(lacks_a_name_, false)};
  }
  return kind;
}

}  // namespace gpufacts::secrets
